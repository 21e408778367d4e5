from .controls import Controls
from .live import Frame
from .page import VIEWS, MarketApp
from .presets import PRESETS
from .server import turn_off_telemetry
from .session import Session, use_session
from .transport import Transport
from .views.auction import AuctionView
from .views.audit import AuditView
from .views.be_an_arm import BeAnArmView
from .views.servers import ServersView
from .widgets import Card, Chart, Fact, Facts

__all__ = [
    "PRESETS",
    "VIEWS",
    "AuctionView",
    "AuditView",
    "BeAnArmView",
    "Card",
    "Chart",
    "Controls",
    "Fact",
    "Facts",
    "Frame",
    "MarketApp",
    "ServersView",
    "Session",
    "Transport",
    "turn_off_telemetry",
    "use_session",
]
