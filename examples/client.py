"""Calls the playground over HTTP, with the standard library alone.

python3 client.py http://localhost:8080/
"""

import json
import sys
import urllib.request
from collections.abc import Iterator
from typing import Any


class CallError(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(f"{error['data']['name']}: {error['message']}")


class Actor:
    def __init__(self, url: str) -> None:
        self.url = url
        # The session is a cookie.
        self.opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())

    def lines(self, method: str, params: tuple[Any, ...], accept: str) -> Iterator[Any]:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"Content-Type": "application/json", "Accept": accept}
        request = urllib.request.Request(self.url, json.dumps(call).encode(), headers)
        with self.opener.open(request) as response:
            for line in response:
                value = json.loads(line)
                if isinstance(value, dict) and "jsonrpc" in value and "error" in value:
                    raise CallError(value["error"])
                yield value

    def ask(self, method: str, *params: Any) -> Any:
        return next(self.lines(method, params, "application/json"))["result"]

    def stream(self, method: str, *params: Any) -> Iterator[Any]:
        return self.lines(method, params, "application/x-ndjson")


def main(url: str) -> None:
    playground = Actor(url)
    account = playground.ask("login", "ada")["$actor"]
    print("logged in as", playground.ask(f"{account}.whoami"))
    print("40 + 2 =", playground.ask("sum", 40, 2))
    try:
        playground.ask("fail", "on purpose")
    except CallError as error:
        print("error:", error)
    for number in playground.stream("count", 3):
        print("item", number)
    playground.ask(f"{account}.logout")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: client.py URL")
    main(sys.argv[1])
