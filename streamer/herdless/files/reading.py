"""Read events, or a whole site, from files and data frames."""

from typing import TYPE_CHECKING, Any, cast

from herdless.errors import InputError
from herdless.events.batches import Events
from herdless.events.cells import plain_name, quoted
from herdless.files.input_file import InputFile, Source
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings

if TYPE_CHECKING:
    from herdless.engine.site import Site


def read_events(path: Source, kind: str, files: FileSettings, scale: Scale, rescaling: str = "") -> Events:
    """The accepted events of the file that `files.columns` describes. Refused rows are reported on stderr."""
    return InputFile(path, kind, files, scale, rescaling=rescaling).events


def read_catalog(path: Source, files: FileSettings) -> Events:
    return InputFile(path, "catalog", files, Scale(), "catalog_columns", main=False).events


def side_files(files: FileSettings) -> dict[str, InputFile]:
    """By kind, those that the settings name."""
    sources = {"catalog": files.catalog, "impressions": files.impressions, "verdicts": files.verdicts}
    return {
        kind: InputFile(source, kind, files, Scale(), f"{kind}_columns", main=False)
        for kind, source in sources.items()
        if source is not None
    }


def read_site(
    path: Source | None, files: FileSettings, scoring: ScoringSettings, choices: Source | None = None
) -> Site:
    """A site from its ratings, its choices and the side files. It needs at least one rating or choice."""
    from herdless.engine.site import Site

    # The small files go first, so that a mistake in one shows at once.
    read = side_files(files)
    if choices is not None:
        setting = "columns" if path is None and not files.choices_columns else "choices_columns"
        read["choices"] = InputFile(choices, "choices", files, scoring.scale, setting, main=path is None)
    read["ratings"] = InputFile(path, "ratings", FileSettings() if path is None else files, scoring.scale)
    main = read["choices" if "choices" in read and (path is None or not read["ratings"].events) else "ratings"]
    if not main.events:
        raise InputError(f"{main.name} has no rows; check the export that made it")
    if "catalog" in read:
        check_overlap(read["catalog"], main)
    events: dict[str, Any] = {kind: file.events for kind, file in read.items()}
    return Site(scoring, **events)


def check_overlap(catalog: InputFile, main: InputFile) -> None:
    """Ids that lost their leading zeros in one file match nothing in the other, and nothing else would show it."""
    listed, items = (set(cast(Any, file.events).item.values) - {""} for file in (catalog, main))
    if 2 * len(unlisted := items - listed) > len(items):
        key = plain_name(catalog.mapping.paths_of("item_id")[0])
        twins = [name for name in main.names if plain_name(name) == key and name not in main.mapping.paths]
        share = f"only {len(items & listed):,} of the {len(items):,}" if items & listed else "none of the"
        advice = f"Try {main.mapping.spelled('fields', f'item_id={twins[0]}')}" if twins else "Check its ids."
        example = f"most are not in the catalogue, such as {quoted(min(unlisted))}"
        catalog.warn(f"it lists {share} items that users rated or chose: {example}. {advice}")
