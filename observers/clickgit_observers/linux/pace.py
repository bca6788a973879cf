class Pace:
    def follow(self, thread: int) -> None:
        pass
