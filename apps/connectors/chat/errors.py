"""How a call to a platform can fail. No message holds a credential or anyone's text."""


class PlatformError(Exception):
    pass


class Declined(PlatformError):
    """The platform did nothing, and said why."""

    def __init__(self, platform: str, code: str) -> None:
        super().__init__(f"{platform} refused the request: {code}.")
        self.code = code


class Refused(Declined):
    """It would refuse the same request again."""


class TryLater(PlatformError):
    """The platform did nothing, so the same request is safe to send again."""


class Unauthorized(Declined, TryLater):
    """Declined because of the credentials, which an operator can put right."""


class Throttled(TryLater):
    def __init__(self, platform: str, seconds: float) -> None:
        super().__init__(f"{platform} asked for a pause of {seconds:.0f} s.")
        self.seconds = seconds


class OutcomeUnknown(PlatformError):
    """The platform may have acted on the request."""
