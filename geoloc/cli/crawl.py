def crawl() -> None:
    raise NotImplementedError
