"""Laying the options that were given over a preset or an earlier job's."""

from typing import Any

from semitones_engine.spec.options import AnalysisOptions

_WIDTH = {"gamma", "size"}
_SUPPLIED = {"source", "columns"}
_LISTED = {"cells", "coordinates"}

_OUTDATES: dict[str, dict[str, set[str]]] = {
    "matrix": {"source": {"transform", "feature_type"}, "feature_type": {"transform"}},
    "embedding": {"source": {"method", "components", "umap"}},
    "selection": {
        "method": _LISTED | {"start", "grid", "add"},
        "cells": _LISTED | {"method", "n_references", "start", "grid", "add"},
        "coordinates": _LISTED | {"method", "n_references", "start", "grid", "add"},
        "grid": _LISTED | {"method", "n_references", "start", "add"},
    },
    "similarity": {
        "kernel": _WIDTH | _SUPPLIED,
        "gamma": _WIDTH,
        "size": _WIDTH,
        "source": _WIDTH | _SUPPLIED | {"kernel"},
        "columns": _WIDTH | _SUPPLIED | {"kernel"},
    },
    "testing": {"alpha": {"n_sds"}, "correction": {"n_sds"}, "null": {"n_sds"}},
}
"""Per section: a field, and the fields underneath that no longer hold once it changes."""

_ALWAYS_OUTDATING = {"alpha", "correction"}
"""Naming these asks for a cut-off by q-value, even at the value that they had."""


def overlay(base: dict[str, Any], options: AnalysisOptions) -> dict[str, Any]:
    """The fields of `base`, with those that were set in `options` on top."""
    merged = dict(base)
    for section, given in _given(options).items():
        if not isinstance(given, dict):
            merged[section] = given
            continue
        kept = dict(base.get(section, {}))
        changed = [f for f in given if f in _ALWAYS_OUTDATING or given[f] != kept.get(f)]
        for field in changed:
            for outdated in _OUTDATES.get(section, {}).get(field, ()):
                kept.pop(outdated, None)
        if "gamma" in changed and kept.get("kernel") not in ("rbf", "laplacian"):
            kept.pop("kernel", None)
        if "add" in given:
            given["add"] = list(dict.fromkeys([*kept.get("add", []), *given["add"]]))
        merged[section] = kept | given
    return merged


def inherit(earlier: AnalysisOptions, options: AnalysisOptions) -> AnalysisOptions:
    """The options of a job that continues from one that resolved to `earlier`."""
    given = _given(options)
    base = earlier.model_dump()
    if given.get("preset"):
        base = {section: base[section] for section in ("seed", "matrix", "subset")}
    elif given.get("embedding", {}).get("source") not in (None, earlier.embedding.source):
        # A width in the units of one embedding means nothing in another.
        del base["similarity"]
    return AnalysisOptions.model_validate(overlay(base, options))


def _given(options: AnalysisOptions) -> dict[str, Any]:
    return options.model_dump(exclude_unset=True, include=set(AnalysisOptions.model_fields))
