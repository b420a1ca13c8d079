"""The errors that training raises."""

from app.terms.messages import Message


class CannotLearn(Exception):
    """No sound model can be trained on these samples. The reason is written for a mine engineer."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return self.reason.en


class UnsuitableMethod(Exception):
    """Entry `index` of a definition's methods is unknown, has a bad parameter or does not suit the target."""

    def __init__(self, index: int, reason: Message) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason

    def __str__(self) -> str:
        return self.reason.en
