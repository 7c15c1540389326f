"""The calculator page: a form, the module, and the scripts that connect them."""

import base64
import hashlib
from functools import partial

import jinja2
import numpy as np

from bnclass.deploy.limits import terms_of_a_row
from bnclass.deploy.privacy import rounded_range
from bnclass.deploy.program import Holds, Program
from bnclass.deploy.web.literals import literal
from bnclass.deploy.web.module import module, script
from bnclass.deploy.web.questions import questions
from bnclass.distributions.binned import are_codes
from bnclass.features.dates.columns import date_parts
from bnclass.features.dates.zones import NO_ZONE, OWN_ZONE
from bnclass.features.encoder import Encoder
from bnclass.model.decisions import positive_class
from bnclass.model.model import Model
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.version import VERSION

_MAX_OPTIONS = 100  # With more states, one types and gets suggestions.
# Explaining a change may run the model this often, and within this many terms in all.
_MAX_RUNS = 512
_MAX_TERMS = 6_000_000
_FEW_ANSWERS = 7  # That are tried for an input if a run is slow,
_MANY_ANSWERS = 64  # and if it is quick.


def page(program: Program, model: Model, title: str | None) -> str:
    encoder = model.encoder
    has_rule = model.rule.is_set
    # A recalibration leaves the chances of the answers as they were.
    scorer = model.scorer.scorer if isinstance(model.scorer, Recalibrated) else model.scorer
    is_rough = not scorer.is_sum_of_networks
    target = encoder.nodes[model.target].label or model.target
    budget = min(_MAX_RUNS, _MAX_TERMS // max(terms_of_a_row(program), 1))
    most = _FEW_ANSWERS if is_rough or budget < _MAX_RUNS // 4 else _MANY_ANSWERS
    settings = {
        "target": target,
        "budget": budget,
        "is_rough": is_rough,
        "weighs_costs": model.rule.weighs_costs,
        "days": [rounded_range(encoder, date_parts(each.name)[0]) or () for each in program.inputs],
        "questions": [each._asdict() for each in questions(model, most)],
    }
    scripts = map(script, ("reasons.js", "fields.js", "calculator.js"))
    code = "\n".join([module(program), f"const PAGE = {literal(settings)};\n", *scripts])
    # With none chosen, the page explains the decision, or else the likeliest class.
    explained = program.decision.positive
    if model.rule.is_most_probable:
        explained = positive_class(model.classes, model.training_shares)
    return _template().render(
        title=title or f"Calculator for {target}",
        target=target,
        classes=program.classes,
        explained=explained,
        inputs=program.inputs,
        timed=_dates_with_hours(encoder),
        zones=_zones_in_words(encoder),
        options=_options(program),
        censored=[node.name for node in encoder.nodes if node.detection_limits],
        has_rule=has_rule,
        decides_a_class=not model.rule.is_most_probable,
        script=code,
        digest=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
        version=VERSION,
    )


def _options(program: Program) -> dict[str, tuple[str, ...]]:
    """Return the states of each input that is offered as a list, as numeric codes are too."""
    options = {}
    for reading in program.readings:
        column = program.inputs[reading.input]
        states = reading.states
        has_codes = column.type is Holds.NUMBER and are_codes(states)
        if states and len(states) <= _MAX_OPTIONS and (has_codes or column.type is Holds.STATE):
            options[column.name] = states
    return options


def _dates_with_hours(encoder: Encoder) -> list[str]:
    hours = {column: date_parts(column)[-1] for column in encoder.dates.orders}
    return [
        c for c, hour in hours.items() if hour in encoder.nodes and encoder.nodes[hour].width != 1
    ]


def _zones_in_words(encoder: Encoder) -> dict[str, str]:
    return {
        column: f"UTC{zone}" if zone[0] in "+-" else zone
        for column, zone in encoder.dates.zones.items()
        if zone not in (NO_ZONE, OWN_ZONE)
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = partial(
        np.format_float_positional, precision=4, fractional=False, trim="-"
    )
    return environment.get_template("calculator.html")
