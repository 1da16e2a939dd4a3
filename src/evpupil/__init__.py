"""Eye tracking from event cameras."""

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events

__all__ = ["Ellipse", "Events", "InputError"]
