"""From the command's arguments to the test set and the systems."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import platformdirs

from edgemt.bundle import MANIFEST, Bundle
from edgemt.errors import BundleError, InputError
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.routes import Route
from edgemt.store import open_bundle, store_path
from edgemt_bench.setups import check_setups, with_adapters, with_prompts
from edgemt_bench.systems import System, bundle_systems
from edgemt_bench.testset import TestSet, check_sentences, read_test_set

if TYPE_CHECKING:
    from edgemt_bench.peers import Peers


def line_up(args: Namespace, scratch: Path) -> tuple[TestSet, list[System]]:
    if not args.source and (args.reference or args.domains or args.documents):
        raise InputError("--reference, --domains and --documents go with --source. Give that too.")
    is_checkpoint = len(args.models) == 1 and _is_checkpoint(args.models[0])
    if is_checkpoint and not args.source:
        raise BundleError(
            f"There is no bundle at {args.models[0]}. To measure a checkpoint, "
            f"give sentences with --source FILE."
        )
    bundles = [] if is_checkpoint else [open_bundle(name) for name in args.models]
    systems = bundle_systems(bundles, args.engine)
    has_others = args.stock_ct2 or args.optimum
    has_original = (
        args.original or args.device or not has_others and (args.checkpoint or not bundles)
    )

    def open_peers(source: str | None, target: str | None) -> "Peers":
        from edgemt_bench.peers import Peers  # Late: a device has no exporter.

        name = args.checkpoint or (_origin(bundles[0]) if bundles else args.models[0])
        cache = args.cache or platformdirs.user_cache_path("edgemt", appauthor=False) / "bench"
        return Peers(name, source, target, scratch, cache)

    source, target = args.source_language, args.target_language
    peers = None if bundles else open_peers(source, target)
    if args.source:
        pair = _pair(peers.routes if peers else bundles[0].routes, source, target)
        files = args.source, args.reference, args.domains
        data = read_test_set(pair, *files, args.limit, args.documents)
    else:
        data = check_sentences(bundles[0], source, target, args.limit)
        pair = data.source, data.target
    for bundle in bundles:
        _pair(bundle.routes, *pair)

    if has_original or has_others:
        peers = peers or open_peers(*pair)
    if peers and has_original:
        systems.append(peers.original(args.device or "cpu"))
    check_setups(args, systems)
    prompted = [one for system in systems for one in with_prompts(system, args)]
    lined_up = [one for system in prompted for one in with_adapters(system, args.adapter)]
    if peers and peers.is_language_model and has_others:
        return data, lined_up + _generators(peers, systems, data, args)
    if peers and args.stock_ct2:
        lined_up.append(peers.stock_ct2(pair))
    if peers and args.optimum:
        lined_up.append(peers.optimum(args.optimum, pair))
    return data, lined_up


def _generators(
    peers: "Peers", systems: Sequence[System], data: TestSet, args: Namespace
) -> list[System]:
    """Stock CTranslate2, once for each way in which the first bundle is prompted."""
    from edgemt_bench.recording import record_prompts

    if not systems or systems[0].kind != "bundle" or not systems[0].reads_prompts:
        raise InputError("A language model's peer gets the prompts of its bundle. Name that first.")
    peer = peers.stock_generator()
    return [
        replace(theirs, job={**theirs.job, **record_prompts(ours, data, args.beam)})
        for ours, theirs in zip(
            with_prompts(systems[0], args), with_prompts(peer, args), strict=True
        )
    ]


def _is_checkpoint(name: str) -> bool:
    """A name that is neither on disk nor in the store can only be a hub id."""
    path = Path(name)
    if path.exists():
        return not (path / MANIFEST).exists() and any(path.glob("*config.json"))
    return not (store_path() / name / MANIFEST).is_file() and not (
        len(path.parts) > 1 and path.parent.is_dir()
    )


def _origin(bundle: Bundle) -> str:
    origin = bundle.manifest.origin
    if "/" not in origin or " + " in origin:
        raise InputError(
            f"{bundle.path} was exported from a folder ({origin}). Name it with --checkpoint."
        )
    return origin


def _pair(routes: Sequence[Route], source: str | None, target: str | None) -> tuple[str, str]:
    """Completes and checks the pair as a Translator would."""

    def never_loaded() -> NoReturn:
        raise NotImplementedError

    models = Models([Model(routes, never_loaded)])
    pair = models.complete(source, target)
    models.legs(*pair)
    return pair
