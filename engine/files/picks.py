"""The table of picks, for a spreadsheet and for LaTeX."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from engine.files.figures.numbers import number
from engine.files.text import columns_of, delimited, write_csv, write_text
from engine.files.workspace import Workspace
from engine.files.writing import check_output
from engine.judging.standings import Standing, pin_standing, standings
from engine.settings import DECIMALS, LABELS, METHODS, SCORE_FORMS, Metric

FORMATS = {".csv": "Table for a spreadsheet", ".tex": "LaTeX table"}
SCORES = {"psnr": "PSNR (dB)", "ssim": "SSIM"}
GAPS = {"psnr": "Gap (dB)", "ssim": "Gap (SSIM)"}
_SYMBOLS = {"iterations": "$K$", "mu0": r"$\mu_0$", "alpha": r"$\alpha$", "lam": r"$\lambda$"}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def all_standings(workspace: Workspace) -> list[Standing]:
    metric = workspace.settings.metric
    picks = [row for method, results in workspace.results.items() for row in standings(method, results, metric)]
    return picks + [pin_standing(label, pin.pick) for label, pin in workspace.pins.items()]


def picks_rows(picks: Sequence[Standing], metric: Metric) -> list[dict[str, Any]]:
    """One number to a cell, in full. A provisional score is left empty, since nothing would mark it as such."""
    rows = []
    for standing in picks:
        parameters = standing.pick.evaluation.parameters
        row: dict[str, Any] = {"Method": METHODS[parameters.method].label, "Pick": _name(standing)}
        if any(each.scores for each in picks):
            row |= {title: _final(standing, name) for name, title in SCORES.items()} | {GAPS[metric]: standing.gap}
        if any(each.scores and each.on_region for each in picks):
            row["Scored on"] = "tuning region" if standing.on_region else "whole image"
        rows.append(row | parameters.columns())
    return rows


def for_spreadsheet(picks: Sequence[Standing], metric: Metric) -> str:
    return delimited(picks_rows(picks, metric), "\t")


def as_latex(picks: Sequence[Standing], metric: Metric) -> str:
    """A `tabular` with the rules of booktabs. The best scores that were reached without the truth are bold.

    Each method is a heading and not a column, and the type is small, so that it fits the page of an article.
    """
    rows = [_latex_cells(standing, picks, metric) for standing in picks]
    columns = sorted(columns_of(rows), key=["Pick", *_SYMBOLS.values(), *SCORES.values(), GAPS[metric]].index)
    lines = [" & ".join(columns) + r" \\"]
    for method, group in groupby(zip(picks, rows, strict=True), key=lambda pair: _latex_method(pair[0])):
        lines += [r"\midrule", rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\emph{{{method}}}}} \\"]
        lines += [" & ".join(row.get(name, "") for name in columns) + r" \\" for _, row in group]
    opening = r"{\small\setlength{\tabcolsep}{3pt}%", rf"\begin{{tabular}}{{@{{}}l{'r' * (len(columns) - 1)}@{{}}}}"
    note = ["% Scores are of the tuning region alone."] * any(each.scores and each.on_region for each in picks)
    body = [f"  {line}" for line in (r"\toprule", *lines, r"\bottomrule")]
    return "\n".join([r"% Needs \usepackage{booktabs}", *note, *opening, *body, r"\end{tabular}}", ""])


def check_table(path: str | Path) -> None:
    check_output(path, tuple(FORMATS))


def save_picks(path: str | Path, picks: Sequence[Standing], metric: Metric) -> None:
    check_table(path)
    if Path(path).suffix.lower() == ".tex":
        write_text(path, as_latex(picks, metric))
    else:
        write_csv(path, picks_rows(picks, metric))


def _name(standing: Standing) -> str:
    source, name = standing.key
    return LABELS.get(name, name) if source in METHODS else name


def _final(standing: Standing, name: str) -> float | None:
    return None if standing.is_provisional else standing.scores.get(name)


def _lambdas(values: Mapping[str, Any]) -> dict[str, float]:
    return {name.removeprefix("lambda_"): value for name, value in values.items() if name.startswith("lambda_")}


def _latex_method(standing: Standing) -> str:
    parameters = standing.pick.evaluation.parameters
    values = parameters.columns()
    method = "-".join(filter(None, (METHODS[parameters.method].label, values.get("algorithm", "").upper())))
    return (f"{method} ({', '.join(lambdas)})" if (lambdas := _lambdas(values)) else method).translate(_ESCAPES)


def _latex_cells(standing: Standing, picks: Sequence[Standing], metric: Metric) -> dict[str, str]:
    values = standing.pick.evaluation.parameters.columns()
    cells = {"Pick": _name(standing).translate(_ESCAPES)}
    cells |= {symbol: f"${number(values[name])}$" for name, symbol in _SYMBOLS.items() if name in values}
    if lambdas := _lambdas(values):
        cells[_SYMBOLS["lam"]] = ", ".join(f"${number(value)}$" for value in lambdas.values())
    for name, title in SCORES.items() if standing.scores else ():
        rivals = [score for each in picks if each.key[1] != "oracle" and (score := _final(each, name)) is not None]
        text = "--" if (score := _final(standing, name)) is None else f"{score:{SCORE_FORMS[name]}}"
        is_best = standing.key[1] != "oracle" and len(rivals) > 1 and text == f"{max(rivals):{SCORE_FORMS[name]}}"
        cells[title] = rf"\textbf{{{text}}}" if is_best else text
    if standing.gap is not None and standing.key[1] != "oracle":
        cells[GAPS[metric]] = f"${standing.gap:z.{DECIMALS[metric]}f}$"
    return cells
