"""How the window presents each forward model. One that is not listed here gets the plain `ModelView`."""

from explorer.window.models.blur import BlurView
from explorer.window.models.cartesian import CartesianView
from explorer.window.models.noncartesian import NonCartesianView
from explorer.window.models.protocol import ModelView

VIEWS: dict[str, ModelView] = {"blur": BlurView(), "mri": CartesianView(), "noncartesian": NonCartesianView()}


def view_of(kind: str) -> ModelView:
    return VIEWS.get(kind) or ModelView()
