"""What each pane of the image area shows, given the problem, the results and the user's choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from engine.models import model_named
from engine.problem import Problem, Region
from engine.records import Forming, Frame, Tile
from explorer.window.models import view_of
from explorer.window.views.entries import ListedPick
from explorer.window.views.images import derived
from explorer.window.views.images.pictures import Picture
from explorer.window.views.plots.axis import number_text

Component = Literal["magnitude", "phase", "kspace"]
KSPACE_DECADES = 4.5


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    picture: Picture | None = None
    caption: str = ""
    message: str = "Computing…"  # in place of a missing picture
    image: np.ndarray | None = None  # what the picture was made from
    region: Region | None = None
    problem: Problem | None = None  # that the image solves, if that is not the one on show
    tiles: Sequence[Tile] = ()  # of a large image that is on its way

    def layers(self, measured: Picture | None) -> list[Picture]:
        """From the bottom up. A result for part of a large image lies on the measurement."""
        own = [self.picture] if self.picture else []
        if measured and self.tiles:  # as one picture, since many would show seams where they are scaled
            return [measured.overlaid([*own, *(Picture.of(tile.image, tile.region) for tile in self.tiles)])]
        return [measured, *own] if measured and own and self.region else own


@dataclass(eq=False)
class Panes:
    """Makes the panes of one problem."""

    slow: derived.Derived
    problem: Problem | None = None
    truth: np.ndarray | None = None
    component: Component = "magnitude"
    _kspace_peak: float = field(default=0.0, init=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.shape if self.problem else (1, 1)

    @property
    def is_complex(self) -> bool:
        """Whether the images have a phase and a k-space to look at."""
        return self.problem is not None and model_named(self.problem.kind).gives_complex

    def measured_image(self) -> np.ndarray | None:
        if self.problem is None:
            return None
        if model_named(self.problem.kind).measures_images:
            return self.problem.measured
        return self.slow.get(derived.first_image, self.problem)

    def measured(self) -> Pane:
        """Make this pane first: it sets the levels of k-space for the others."""
        if self.problem is None:
            return Pane("Measured", message="No image yet")
        model, image = model_named(self.problem.kind), self.measured_image()
        title = "Measured" if model.measures_images else f"Measured ({model.first_image_label.lower()})"
        if not self.is_complex or self.component != "kspace":
            return self.plain(title, image)
        if on_grid := view_of(self.problem.kind).kspace(self.problem):
            samples, remark = on_grid
            title, caption = "Measured", f"{remark} · log₁₀ magnitude"
            kspace = self.slow.get(derived.log_magnitude, samples)
        else:
            caption = "log₁₀ magnitude"
            kspace = None if image is None else self.slow.get(derived.log_spectrum, image)
        if kspace is not None:
            self._kspace_peak = float(np.nan_to_num(kspace.max(), neginf=0))
        return Pane(title, self._spectrum(kspace), caption)

    def plain(self, title: str, image: np.ndarray | None, region: Region | None = None, caption: str = "") -> Pane:
        """An image, over its scores if there is a truth and no other caption."""
        if image is None:
            return Pane(title, message=self.slow.failure or Pane.message)
        if self.component == "phase" and self.is_complex and not np.iscomplexobj(image):
            return Pane(title, message="This image is a magnitude, with no phase")
        if not caption and self.truth is not None and self._fits(image, region):
            caption = scores_text(self.slow.get(derived.scores, image, self.truth, region) or {})
        elif not caption:
            caption = f"{image.shape[1]} × {image.shape[0]} pixels"
        picture = self._picture(image, region)
        if picture and picture.shading == "phase":
            caption = "Phase: blue below 0, red above"
        return Pane(title, picture, caption, image=image, region=region)

    def entry(self, entry: ListedPick) -> Pane:
        """Over the scores of this very image, which for the whole of a large one are not those in the table."""
        pick = entry.pick
        caption = scores_text(pick.scores or pick.evaluation.values)
        if caption and not pick.final:
            caption = f"Provisional: {caption}"
        elif caption and (pick.region or entry.standing.on_region):
            caption = f"{'Region' if pick.region else 'Whole image'}: {caption}"
        pane = self.plain(entry.label, pick.image, pick.region, caption or pick.evaluation.parameters.describe())
        return replace(pane, problem=entry.problem)

    def forming(self, forming: Forming, measured: Pane) -> Pane:
        picture = measured.picture and measured.picture.with_brightness(forming.image, forming.region)
        return Pane("Finding the blur", picture, "The picture that the kernel so far gives", region=forming.region)

    def steps(self, frame: Frame, region: Region | None, problem: Problem | None) -> tuple[Pane, Pane]:
        """The two halves of an iteration. Those of a large image cover only the region where it is tuned."""
        region = None if frame.x.shape[:2] == self.shape else region
        title = f"Denoised x, τ = {number_text(frame.tau, 2)}"
        return self.plain("Data step z", frame.z, region), replace(self.plain(title, frame.x, region), problem=problem)

    def difference(self, title: str, first: Pane, second: Pane) -> Pane:
        if first.picture is None or second.picture is None:
            return Pane(title, message=(second if first.picture else first).message)
        return _signed(title, first.picture.minus(second.picture))

    def residual(self, of: Pane) -> Pane:
        title = "Residual"
        if self.problem is None or of.image is None or not self._fits(of.image, of.region):
            return Pane(title, message="What a result leaves unexplained in the measurement")
        image = self.slow.get(derived.residual, of.problem or self.problem, of.image, of.region)
        if image is None or (picture := self._picture(image, of.region)) is None:
            return Pane(title, message=self.slow.failure or Pane.message)
        if not np.iscomplexobj(image):
            return _signed(title, picture.signed())
        if self.is_complex and self.component != "magnitude":
            return Pane(title, picture, "A′(y − A x)")
        white = float(np.percentile(picture.sample(), 99.5)) or 1.0
        return Pane(title, replace(picture, levels=(0, white)), f"|A′(y − A x)|, white is {number_text(white, 2)}")

    def _fits(self, image: np.ndarray, region: Region | None) -> bool:
        """A pin may have been made on another image."""
        if self.problem is None:
            return False
        (height, width), channels = self.shape, self.problem.image_shape[2:]
        if region and (region.top + region.height > height or region.left + region.width > width):
            return False
        return image.shape == (*(region[2:] if region else self.shape), *channels)

    def _picture(self, image: np.ndarray, region: Region | None) -> Picture | None:
        if not self.is_complex or self.component == "magnitude" or image.ndim > 2:
            return Picture.of(image, region)
        if self.component == "phase":
            return Picture.phase(image)
        return self._spectrum(self.slow.get(derived.log_spectrum, image))

    def _spectrum(self, values: np.ndarray | None) -> Picture | None:
        levels = self._kspace_peak - KSPACE_DECADES, self._kspace_peak - 0.5
        return None if values is None else replace(Picture.of(values), levels=levels)


def scores_text(scores: Mapping[str, float]) -> str:
    return f"PSNR {scores['psnr']:.2f} dB · SSIM {scores['ssim']:.3f}" if "ssim" in scores and "psnr" in scores else ""


def _signed(title: str, picture: Picture | None) -> Pane:
    if picture is None or picture.levels is None:
        return Pane(title, message="The two images do not overlap")
    corner = picture.read(slice(1), slice(1))
    below, above = ("black", "white") if corner.ndim == 3 else ("blue", "orange")
    reach = number_text(picture.levels[1], 2)
    return Pane(title, picture, f"{below} −{reach} to {above} +{reach}")
