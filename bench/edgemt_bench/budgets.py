"""Limits that every bundle must keep. What was not measured is an error, never a pass."""

from dataclasses import dataclass

from edgemt.errors import InputError
from edgemt_bench.summary import Figures, Summary


@dataclass(frozen=True, slots=True, kw_only=True)
class Budgets:
    bleu_loss: float | None = None
    p95_ms: float | None = None
    memory_mb: float | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    system: str
    what: str
    found: float
    limit: float

    @property
    def is_kept(self) -> bool:
        return self.found <= self.limit

    def __str__(self) -> str:
        start = "Within budget" if self.is_kept else "Over budget"
        return f"{start}: {self.system}, {self.what} {self.found:.2f}, limit {self.limit:g}"


def judge(summary: Summary, budgets: Budgets, is_baseline_named: bool) -> list[Verdict]:
    """A bundle is the baseline for BLEU only by choice: it may have lost as much as the others."""
    bundles = [system for system in summary.systems if system.kind == "bundle"]
    if budgets != Budgets() and not bundles:
        raise InputError("Budgets apply to bundles, and none was measured. Name one.")
    verdicts = []
    if (limit := budgets.bleu_loss) is not None:
        others = [system for system in bundles if system.name != summary.baseline]
        if not others or (len(others) < len(bundles) and not is_baseline_named):
            raise InputError(
                "--max-bleu-loss needs a baseline to lose against. Add --original, name one "
                "with --baseline, or use `edgemt-bench compare` with a report of the original."
            )
        what = f"BLEU lost against {summary.baseline}"
        verdicts += [Verdict(each.name, what, _bleu_loss(each), limit) for each in others]
    if (limit := budgets.p95_ms) is not None:
        verdicts += [Verdict(each.name, "p95 in ms", _p95_ms(each), limit) for each in bundles]
    if (limit := budgets.memory_mb) is not None:
        verdicts += [Verdict(each.name, "peak in MB", _peak_mb(each), limit) for each in bundles]
    return verdicts


def _bleu_loss(system: Figures) -> float:
    if not system.grade or "BLEU" not in system.grade.differences:
        raise InputError(
            f"--max-bleu-loss needs BLEU for {system.name} and the baseline. Give --source and "
            f"--reference, without --only latency or --forced-tokens."
        )
    return 0 - system.grade.differences["BLEU"].value


def _p95_ms(system: Figures) -> float:
    if not system.latency:
        raise InputError(f"--max-p95-ms needs the latency of {system.name}. Leave --only out.")
    return system.latency.p95_ms.median


def _peak_mb(system: Figures) -> float:
    return max(speed.peak_mb for speed in (system.single, system.batched) if speed)
