"""Where adapters can join a bundle's graphs. With this, adding one needs no second export."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

SITES = "sites.json"


@dataclass(frozen=True, slots=True)
class Site:
    """A matrix product, or the residual stream, whose `source` and `result` are then the same."""

    # Names of values in the graph, and their widths.
    source: str
    result: str
    source_width: int
    result_width: int
    # The product applies a ReLU to its source first.
    rectifies: bool = False
    # What balancing has multiplied the stream by.
    factors: Sequence[float] | None = None


@dataclass(frozen=True, slots=True)
class Sites:
    # By graph, then by a matrix's name, `{stack}.{layer}` or `{stack}.embedding`.
    graphs: Mapping[str, Mapping[str, Site]]
    # By stack: the constant that is folded into its queries.
    query_factors: Mapping[str, float]

    @classmethod
    def load(cls, folder: Path) -> "Sites":
        fields = json.loads((folder / SITES).read_bytes())
        graphs = {
            graph: {name: Site(**site) for name, site in sites.items()}
            for graph, sites in fields["graphs"].items()
        }
        return cls(graphs, fields["query_factors"])

    def save(self, folder: Path) -> None:
        (folder / SITES).write_text(json.dumps(asdict(self)), "utf-8")

    @property
    def by_name(self) -> dict[str, Site]:
        return {name: site for sites in self.graphs.values() for name, site in sites.items()}
