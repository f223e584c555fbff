"""All that a gallery holds about one person, as files to hand to them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from irisfuse.core.errors import InputError, WriteError
from irisfuse.core.writing import write_file
from irisfuse.gallery import log
from irisfuse.gallery.enrolment.crops import pixels_of
from irisfuse.gallery.log import shown_time
from irisfuse.gallery.store import Store, StoredSubject


def export(store: Store, name: str, folder: Path, records: bool) -> list[Path]:
    """Logs the export, and then writes its files into an empty folder: all of them, or none."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder}: not an empty folder. Choose another, so that nothing is mixed."
        )
    with store.writing():
        subject = store.subjects.named(name)
        store.log.add("export", subject.key)
        record, files = _gathered(store, subject)
        if records:
            files |= _iso_records(name, record["samples"], files)
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise WriteError.of(folder, error) from error
    files["subject.json"] = json.dumps(record, indent=2, ensure_ascii=False).encode()
    files["README.txt"] = "".join(f"{line}\n" for line in _described(record)).encode()
    try:
        for file, content in files.items():
            write_file(folder / file, content, private=True)
    except BaseException:
        for file in files:
            (folder / file).unlink(missing_ok=True)
        raise
    return sorted(folder / file for file in files)


def _gathered(store: Store, subject: StoredSubject) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The subject's record, and the files that it names. It names no other subject."""
    samples, files = [], {}
    for sample in store.samples.of(subject):
        stem, image = f"{sample.unit}-{sample.id}", store.samples.image_of(sample.id)
        files[f"{stem}.template"] = sample.template
        if image:
            files[f"{stem}.png"] = image
        samples.append(
            {
                "sample": sample.id,
                "unit": sample.unit,
                "enrolled": shown_time(sample.enrolled),
                "visible": sample.visible,
                "image_digest": sample.image_digest.hex(),
                "template": f"{stem}.template",
                "image": f"{stem}.png" if image else None,
            }
        )
    pairs = [pair for pair in store.duplicates.all() if subject.key in pair.keys]
    record = {
        "subject": subject.name,
        "key": subject.key,
        "enrolled": shown_time(subject.enrolled),
        "active": subject.active,
        "until": subject.until,
        **dict(store.settings.retention()),
        "encoders": store.settings.encoders(),
        "samples": samples,
        "duplicates": [
            {"sample": p.earlier if p.keys[0] == subject.key else p.sample, "score": p.score}
            for p in pairs
        ],
        "log": [
            {"time": e.time, "event": e.event, "detail": e.detail, "actor": e.actor}
            for e in log.entries(store, subject.name, None)
        ],
    }
    return record, files


def _iso_records(
    name: str, samples: list[dict[str, Any]], files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """A standard record of each kept image, named as the image is."""
    from irisfuse.core.imaging.records.writing import iso_record  # `verify` need not load it

    kept = {sample["image"]: sample["unit"] for sample in samples if sample["image"]}
    if not kept:
        raise InputError(
            f"No image of {name!r} is kept, so there is none to write as a record. Export without "
            "records."
        )
    return {
        f"{Path(file).stem}.iso": iso_record([(unit, pixels_of(files[file]))])
        for file, unit in kept.items()
    }


def _described(record: Mapping[str, Any]) -> Iterator[str]:
    """The record in words, for a reader who knows no biometrics."""
    days = {key: record[key] for key in ("keep_subjects", "keep_log")}
    kept, logged = ("no limit is set" if n is None else f"{n} days" for n in days.values())
    yield f"What the iris gallery holds about {record['subject']}"
    yield "\nsubject.json has the same for programs. Times are in UTC.\n"
    yield f"Number in the gallery: {record['key']}"
    yield f"First enrolled: {record['enrolled']}"
    yield f"Last enrolled or recognised: {record['active']}"
    yield f"Last day of being recognised: {record['until'] or 'none is set'}"
    yield f"Kept after that day or, without one, after last being recognised: {kept}"
    yield f"Log entries are kept: {logged}"
    yield "\nSamples. A template is the code of an iris's pattern. Guard it like a password."
    for s in record["samples"]:
        image = f"picture in {s['image']}" if s["image"] else "no picture is kept"
        yield (
            f"  {s['sample']}: {s['unit']} eye, enrolled {s['enrolled']}, {s['visible']:.0%} "
            f"visible; template in {s['template']}; {image}; image hash {s['image_digest']}"
        )
    for pair in record["duplicates"]:
        yield f"  Sample {pair['sample']} matches one under another id, score {pair['score']:.1f}."
    yield "\nLog"
    for e in record["log"]:
        yield f"  {e['time']}  {e['event']}  {e['detail']}  by {e['actor'] or 'unknown'}"
