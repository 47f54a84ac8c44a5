"""A report holds what was measured. Every score and ratio is worked out from it when shown."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt_bench.overlap import Overlap
from edgemt_bench.testset import TestSet

FORMAT_VERSION = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    threads: int
    beam: int
    raw: bool
    forced_tokens: int | None
    rounds: int
    latency_sentences: int
    batches: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Pass:
    """One process: one system in one round."""

    start_seconds: float
    # For each call: one a sentence, or one for the whole test set.
    seconds: Sequence[float]
    tokens: int
    peak_bytes: int
    gpu_peak_bytes: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Measurement:
    name: str
    kind: str
    details: Mapping[str, str]
    disk_bytes: int
    # One pass for each round, or none.
    single: Sequence[Pass]
    batched: Sequence[Pass]
    # Empty where the system did not translate the whole test set, or was forced to a length.
    outputs: Sequence[str]
    # The share of sentences with one output, by the ways of translating that were compared.
    same_output: Mapping[str, float]
    # Every layout that a search tried, with its time.
    trials: Sequence[Mapping[str, Any]] = ()

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Measurement":
        passes = {way: [Pass(**each) for each in fields[way]] for way in ("single", "batched")}
        return cls(**{**fields, **passes})


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """Systems that took turns on one machine. Only their speeds compare."""

    date: str
    machine: Mapping[str, str]
    versions: Mapping[str, str]
    settings: Settings
    systems: Sequence[Measurement]
    # With each memory and each training corpus that was named.
    overlaps: Sequence[Overlap] = ()

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Run":
        systems = [Measurement.from_json(system) for system in fields["systems"]]
        overlaps = [Overlap(**overlap) for overlap in fields.get("overlaps", ())]
        parts = {"settings": Settings(**fields["settings"]), "systems": systems}
        return cls(**{**fields, **parts, "overlaps": overlaps})


@dataclass(frozen=True, slots=True)
class Report:
    data: TestSet
    runs: Sequence[Run]

    @property
    def systems(self) -> list[Measurement]:
        return [system for run in self.runs for system in run.systems]

    def save(self, path: Path, summary: Mapping[str, Any]) -> None:
        """`summary` is for other programs to read. Loading ignores it."""
        head = {"format_version": FORMAT_VERSION, "data_checksum": self.data.checksum}
        text = json.dumps(head | {"summary": summary} | asdict(self), ensure_ascii=False, indent=1)
        with replacing(path) as draft:
            draft.write_text(text, "utf-8")

    @classmethod
    def load(cls, path: Path) -> "Report":
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format {fields['format_version']}, newer than this edgemt reads "
                    f"({FORMAT_VERSION}). Upgrade edgemt."
                )
            report = cls(TestSet(**fields["data"]), [Run.from_json(run) for run in fields["runs"]])
            if report.data.checksum != fields["data_checksum"]:
                raise ValueError("its sentences fail their checksum")
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is no report, or is damaged ({error}). Write one with edgemt-bench --json."
            ) from error
        return report


def join(paths: Sequence[Path]) -> Report:
    """One report with the runs of all. Systems of the same name get their file's name in front."""
    reports = [Report.load(path) for path in paths]
    data = reports[0].data
    for path, report in zip(paths, reports, strict=True):
        if report.data.checksum != data.checksum:
            raise InputError(
                f"{paths[0]} and {path} were made on different data: {describe_data(data)} "
                f"against {describe_data(report.data)}. "
                f"Run both with the same --from, --to, --source, --reference and --limit."
            )
    if len({tuple(report.data.originals) for report in reports} - {()}) > 1:
        raise InputError(
            "These reports hold the check translations of different models, so no one original "
            "can judge them. Run each with the same --source and --reference."
        )
    names = [system.name for report in reports for system in report.systems]
    runs = []
    for label, report in zip(distinct([path.stem for path in paths]), reports, strict=True):
        for run in report.runs:
            systems = [
                replace(each, name=f"{label}:{each.name}") if names.count(each.name) > 1 else each
                for each in run.systems
            ]
            runs.append(replace(run, systems=systems))
    return Report(next((each.data for each in reports if each.data.domains), data), runs)


def describe_data(data: TestSet) -> str:
    return (
        f"{data.name} ({data.source} to {data.target}, {len(data.sentences)} sentences, "
        f"{'with' if data.references else 'no'} references, checksum {data.checksum[:12]})"
    )


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers the names that come more than once."""
    return [
        f"{name}-{names[: at + 1].count(name)}" if names.count(name) > 1 else name
        for at, name in enumerate(names)
    ]
