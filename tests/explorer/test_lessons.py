"""Each bundled lesson on a projector: every step's point, and the lesson's own exercise."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QScrollArea

from explorer.window.widgets import theme
from tests.explorer.classroom import LEAST_SHARE, PROJECTOR, Teacher
from tests.explorer.driver import wait_until
from tests.explorer.looks import cut_off


class Presenter(Teacher):
    """Checks the looks of the window after all that it does."""

    def __init__(self, window):
        super().__init__(window)
        self.seen = set()

    def wait(self):
        super().wait()
        assert self.window.size().toTuple() == PROJECTOR and self.dialog() is None
        assert self.share >= LEAST_SHARE, self.panel.step.label
        wait_until(lambda: not cut_off(self.window), 2)  # a plot drawn at the very end is laid out a turn later
        assert not cut_off(self.window) and not self.panel.findChild(QScrollArea).verticalScrollBar().isVisible()
        self.seen.add(self.panel.step.label)


@pytest.fixture
def teacher(launch, case):
    theme.apply(dark=False, presentation=True)
    teacher = Presenter(launch(case[0]).window)
    teacher.window.resize(*PROJECTOR)
    yield teacher
    assert teacher.seen == {step.label for step in teacher.panel.lesson.steps}


def click_in_landscape(teacher, mu0, lam):
    figure = teacher.views.landscape.figure
    figure.refresh()
    place = figure.plots[0].vb.mapViewToScene(QPointF(np.log10(mu0), np.log10(lam)))
    teacher.click(figure.viewport(), figure.mapFromScene(place))
    teacher.wait()


def test_1_the_naive_inverse_bears_hardly_any_noise(teacher):
    teacher.begin(1)
    assert teacher.scores[1] > 40
    teacher.turn()
    assert teacher.scores[1] < teacher.scores[0] - 10
    for per_cent, verdict, (least, most) in (
        (0.05, "0.05% buries the picture", (0, 10)),
        (0.001, "0.001% is about all", (20, 30)),
        (0.0001, "0.0001% is little enough", (40, 60)),
    ):
        teacher.set(teacher.knobs.noise, per_cent)
        assert verdict in teacher.sentence and least < teacher.scores[1] < most
        assert teacher.facts["lambda"] == 0 and f"{teacher.facts['shown']:.1f} dB" in teacher.sentence
    teacher.turn()
    assert teacher.scores[0] > teacher.facts["measured"] + 2


def test_2_the_corner_beats_both_arms_and_follows_the_noise(teacher):
    teacher.begin(2)
    [corner], lam = teacher.scores, teacher.facts["lambda"]
    assert corner > teacher.facts["measured"] + 1
    choice = teacher.views.tikhonov.choice
    assert set(choice.key.groups["Picks"]) == {"lcurve", "oracle"}
    for place, arm, beyond in ((0, "upright arm", "λ is smaller still"), (1, "flat arm", "λ is larger still")):
        teacher.slide(teacher.views.tikhonov.dials[0].slider, place)
        teacher.wait()
        assert arm in teacher.sentence and teacher.scores[0] < corner - 3
        mark, note = choice.slider_mark, choice.beyond_note
        assert len(mark.data) == 1 and note.isVisible() and note.toPlainText() == beyond
    teacher.click(teacher.panel.reset)
    teacher.wait()
    assert teacher.views.tikhonov.parameters.lambdas == pytest.approx((lam,), rel=1e-3) and not note.isVisible()
    teacher.slide(teacher.knobs.noise.slider, 0.88)
    teacher.wait()
    assert teacher.facts["noise"] > 0.03 and teacher.facts["lambda"] > 2 * lam
    assert "the corner lies at" in teacher.sentence and not choice.message
    for _ in range(2):
        teacher.turn()
        assert teacher.scores[0] < corner - 3 and teacher.sentence == teacher.panel.step.text


def test_3_detail_survives_as_the_denoiser_weakens(teacher):
    teacher.begin(3)
    scrubber, (data_step, first, _) = teacher.images.scrubber, teacher.scores
    assert first > data_step + 5
    assert len(scrubber.frames) == 10 and (np.diff([frame.tau for frame in scrubber.frames]) < 0).all()
    teacher.slide(scrubber.slider, 1)
    teacher.wait()
    assert teacher.sentence.startswith("Iteration 10") and teacher.scores[1] > first + 2
    teacher.click(scrubber.play)
    wait_until(lambda: scrubber.slider.value() == 0)
    teacher.turn()
    assert teacher.scores[1] > teacher.scores[0] + 5 and not scrubber.isVisible()


def test_4_both_criteria_land_beside_the_oracle_unless_sigma_is_wrong(teacher):
    teacher.begin(4)
    facts = teacher.facts
    assert facts["gcv"] > facts["oracle"] - 0.3
    click_in_landscape(teacher, 0.0125, 0.00006)
    assert teacher.scores[0] < facts["gcv"] - 5 and teacher.sentence.startswith("Your choice scores")
    teacher.turn()
    assert teacher.scores[1] > teacher.scores[2] - 0.3
    teacher.turn()
    assert teacher.scores[1] < teacher.scores[2] - 5


def test_5_regular_lines_fail_first(teacher):
    teacher.begin(5)
    masks = [column.pane.picture.sample() for column in teacher.performer.cases.columns]
    assert [mask.mean() for mask in masks] == pytest.approx([0.25] * 3, abs=0.01) and (masks[0] != masks[2]).any()
    teacher.turn()
    zero_filled = teacher.scores
    assert {column.inset.pixmap().width() for column in teacher.performer.cases.columns} == {128}  # the mask's own side
    teacher.select(teacher.knobs.component, "k-space")
    teacher.wait()
    assert teacher.facts["case1"] == pytest.approx(zero_filled[0], abs=0.01)
    teacher.turn()
    regular, radial, random = teacher.scores
    assert (np.subtract(teacher.scores, zero_filled) > 3).all() and regular + 3 < radial < random
    teacher.set(teacher.knobs.strength, 0.125)
    regular, radial, random = teacher.scores
    assert regular < zero_filled[0] + 2 and random > 28 and "12.5%, regular lines fall behind" in teacher.sentence
    teacher.select(teacher.knobs.component, "k-space")
    teacher.wait()
    filled = teacher.performer.cases.columns[2].pane.picture
    assert (filled.sample() > filled.levels[0]).mean() > 0.5


def test_6_gcv_does_worse_than_the_measurement_and_held_out_error_better(teacher):
    teacher.begin(6)
    measured, held_out, gcv = teacher.scores
    assert gcv + 2 < measured < held_out - 1.5
    teacher.turn()
    landscape, best = teacher.views.landscape, {}
    for name in ("GCV", "Held-out", "PSNR"):
        teacher.select(landscape.value_choice, name)
        landscape.figure.refresh()
        plane, value = landscape.figure.plots[0].plane, landscape.figure.value
        losses = -plane.values(value) if name == "PSNR" else plane.values(value)
        best[name] = plane.ys[np.nanargmin(losses) // len(plane.xs)]
    assert 5 * best["GCV"] < best["PSNR"] == best["Held-out"]
    teacher.turn()
    measured, held_out, gcv = teacher.scores
    assert gcv + 2 < measured < held_out - 1.5


def test_7_one_learned_lambda_needs_few_examples_and_follows_the_noise(teacher):
    teacher.begin(7)
    excess = teacher.performer.learning.plots["errors"]
    training, validation = (
        bars.opts["height"] for bars in excess.plot.vb.addedItems if "height" in getattr(bars, "opts", ())
    )
    assert validation[0] == pytest.approx(100 * teacher.facts["excess"], abs=0.06) and validation[0] < 5
    assert training[1] < 0 < validation[0] < validation[1]  # the free filter fits its own examples too well
    teacher.turn()
    assert teacher.facts["excess_from_one"] < 0.1 and teacher.facts["filter_excess_from_one"] > 1
    teacher.turn()
    lam = teacher.facts["lambda"]
    teacher.set(teacher.knobs.noise, 6)
    assert teacher.images.choosers[1].currentText() == "Learned λ" and "the learned λ is" in teacher.sentence
    assert teacher.facts["lambda"] > 2 * lam and teacher.scores[1] > teacher.scores[2] - 0.2


def test_8_the_estimate_beats_a_guess_and_hidden_pixels_rank_the_candidates(teacher):
    teacher.begin(8)
    measured, guessed, _ = teacher.scores
    assert guessed < measured - 2
    teacher.turn()
    [estimated], finding = teacher.scores, teacher.state.scene.finding
    teacher.turn()
    assert measured + 5 < estimated < teacher.scores[0] + 1
    teacher.turn()
    assert teacher.state.scene.finding is finding and teacher.scores == [estimated]
    teacher.try_candidate(int(np.argmax([each.error for each in finding.proposals])))
    assert teacher.scores[0] < measured + 1 and "worse than the winner" in teacher.sentence
    teacher.try_candidate(finding.won)
    assert teacher.scores == [estimated] and teacher.sentence == teacher.panel.step.text


def test_9_only_the_right_light_undoes_a_blur(teacher):
    teacher.begin(9)
    _, stored, linear = (column.pane.image[80:112, 16:48].mean() for column in teacher.performer.cases.columns)
    assert (stored, linear) == pytest.approx((0.5, 0.735), abs=0.02)  # of black and white in equal parts
    teacher.turn()
    measured, stored, linear = teacher.scores
    assert stored < measured + 2 and linear > stored + 5
    teacher.set(teacher.knobs.strength, 11)
    assert teacher.scores[1] < linear - 4 and "the stored values score" in teacher.sentence
    teacher.turn()
    measured, stored, linear = teacher.scores
    assert linear < measured and stored > measured + 7
    teacher.turn()
    assert teacher.state.scene.finding.proposal.light == "linear" and teacher.scores[0] > measured + 6
