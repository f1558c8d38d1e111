"""How a call to a platform can fail. No message holds a credential or anyone's text."""


class PlatformError(Exception):
    pass


class Refused(PlatformError):
    """The platform did nothing, and would refuse the same request again."""

    def __init__(self, platform: str, code: str) -> None:
        super().__init__(f"{platform} refused the request: {code}.")
        self.code = code


class Unauthorized(Refused):
    """Refused because of the credentials, which an operator can put right."""


class TryLater(PlatformError):
    """The platform did nothing, so the same request is safe to send again."""


class Throttled(TryLater):
    def __init__(self, platform: str, seconds: float) -> None:
        super().__init__(f"{platform} asked for a pause of {seconds:.0f} s.")
        self.seconds = seconds


class OutcomeUnknown(PlatformError):
    """The platform may have acted on the request."""
