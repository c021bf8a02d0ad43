"""examples/auction. TELLASK_KILLS sets how often the server is killed."""

import base64
import http.client
import itertools
import json
import os
import random
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgpack
import pytest
from conftest import BUILD, tellask, wait_until
from web import JSON, ask, post, rpc

AUCTION = BUILD / "examples" / "auction"
KILLS = int(os.environ.get("TELLASK_KILLS", "15"))
FIRST_COINS = 1000
GONE = (OSError, http.client.HTTPException, json.JSONDecodeError)

pytestmark = pytest.mark.skipif(not AUCTION.exists(), reason="the auction is not built")


class User:
    """A caller over POST. Without a name, it is a guest."""

    def __init__(self, server, name=None):
        self.api, self.headers = server.url + "api", {}
        if name:
            response = post(self.api, rpc("login", name))
            assert "result" in json.loads(response.data)
            self.headers = {"Cookie": response.headers["Set-Cookie"].split(";")[0]}

    def ask(self, method, *params):
        return ask(self.api, method, *params, headers=self.headers)

    def first(self, method, *params):
        """A stream's first item, or the error's name."""
        headers = JSON | self.headers | {"Accept": "application/x-ndjson"}
        request = urllib.request.Request(self.api, rpc(method, *params), headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=20) as response:
            item = json.loads(response.readline())
        return item["error"]["data"]["name"] if "error" in item else item

    def lot(self, number):
        return next(lot for lot in self.first("watch_lots") if lot["id"] == number)

    def sell(self, price, seconds):
        number = self.ask("sell", str(random.random()), "a vase", price, seconds)
        return wait_until(lambda: (lot := self.lot(number))["closes_ms"] and lot)

    def history(self, count):
        """Waits for this many entries, and gives the outcome and the coins of each."""
        wait_until(lambda: len(self.first("watch_wallet")["history"]) >= count)
        return [(each["outcome"], each["coins"]) for each in self.first("watch_wallet")["history"]]

    @property
    def available(self):
        return self.first("watch_wallet")["available"]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def start(serve, store):
    return lambda: serve("http://127.0.0.1:0/", program=[AUCTION, "--store", f"sqlite:{store}"])


def kill(server):
    assert server.process.poll() is None, server.log
    server.process.kill()
    server.process.wait()


def test_a_user_reaches_only_their_own_wallet_and_no_internal_tell(start):
    server = start()
    guest, ada, eve = User(server), User(server, "ada"), User(server, "eve")
    lot = User(server, "sam").sell(10, 3600)["id"]
    assert ada.ask("bid", lot, 100) is None
    wait_until(lambda: guest.lot(lot)["leader"] == "ada")

    assert guest.first("watch_wallet") == "auction.guest"
    assert guest.ask("bid", lot, 200) == "auction.guest"
    assert guest.ask("sell", "1", "a vase", 1, 60) == "auction.guest"
    assert eve.first("watch_wallet", "ada") == "tellask.type"
    assert eve.ask("bid", "ada", lot, 200) == "tellask.type"
    for call in [
        ("receive", "eve", lot, 500),
        ("release", "ada", lot, "outbid"),
        ("pay", "ada", lot, "eve"),
        ("offer", lot, "eve", 5000),
        ("close", lot),
        ("open", lot, {}, 1),
        ("update", {}),
        ("watch", "ada"),
    ]:
        assert eve.ask(*call) == "tellask.no_method"
    assert (ada.available, eve.available) == (900, 1000)
    assert guest.lot(lot)["is_open"]

    assert ada.ask("logout") is None
    assert ada.first("watch_wallet") == "auction.guest"


def test_bad_input_is_refused(start):
    server = start()
    ada = User(server, "ada")
    for name in ["", "Ada", "a:b", "<b>", "a" * 25]:
        assert User(server).ask("login", name) == "auction.invalid"
    for lot in [("", 1, 60), ("x" * 241, 1, 60), ("x", 0, 60), ("x", 1, 0), ("x", 1, 3601)]:
        assert ada.ask("sell", "1", *lot) == "auction.invalid"
    for coins in [0, -5, 2**63 - 1]:
        assert ada.ask("bid", 1, coins) == "auction.invalid"
    assert ada.ask("bid", 1, 1001) == "auction.short"
    assert (ada.available, ada.first("watch_lots")) == (1000, [])


def test_a_bid_reserves_coins_until_it_is_refused_or_outbid(start):
    server = start()
    sam, ada, bob = (User(server, name) for name in ["sam", "ada", "bob"])
    lot = sam.sell(10, 3600)
    ada.ask("bid", lot["id"], 9)
    assert ada.history(1) == [("refused", 9)]
    ada.ask("bid", lot["id"], 10)
    wait_until(lambda: sam.lot(lot["id"])["leader"] == "ada")
    assert ada.ask("bid", lot["id"], 10) == "auction.has_bid"
    assert ada.ask("bid", 99, 991) == "auction.short"

    sam.ask("bid", lot["id"], 50)
    sam.ask("bid", 99, 50)
    bob.ask("bid", lot["id"], 10)
    assert (sam.history(2), bob.history(1)) == ([("refused", 50)] * 2, [("refused", 10)])
    bob.ask("bid", lot["id"], 11)
    assert ada.history(2)[1] == ("outbid", 10)
    assert (sam.available, ada.available, bob.available) == (1000, 1000, 989)
    wait_until(lambda: sam.lot(lot["id"])["leader"] == "bob")
    assert sam.lot(lot["id"])["closes_ms"] == lot["closes_ms"]  # none of these bids was late


def test_a_request_puts_up_one_lot_for_each_user_even_after_a_restart(serve, store):
    environment = os.environ | {"TELLASK_STORE": f"sqlite:{store}"}
    for _ in range(2):
        server = serve("http://127.0.0.1:0/", program=AUCTION, env=environment, cwd=store.parent)
        names = ["bob", "ada", "bob"]
        assert [User(server, name).ask("sell", "1", "a vase", 5, 60) for name in names] == [1, 2, 1]
        assert len(User(server).first("watch_lots")) == 2
        kill(server)
    assert len(read_store(store)[0]["catalogs"]["catalogs"]["lots"]) == 2


def test_a_late_bid_extends_the_timer(start):
    server = start()
    sam, ada = User(server, "sam"), User(server, "ada")
    for seconds in [1, 2, 4, 8, 15]:  # a slow machine may miss a short lot
        before = sam.sell(10, seconds)
        time.sleep(seconds / 2)
        ada.ask("bid", before["id"], 10)
        lot = wait_until(lambda n=before["id"]: not (lot := sam.lot(n))["is_open"] and lot, 60)
        if lot["leader"]:
            break
    closed_ms = time.time() * 1000
    assert lot["leader"] == "ada"
    assert lot["closes_ms"] - before["closes_ms"] >= seconds * 500 - 10
    assert closed_ms >= lot["closes_ms"] - 10


def read_store(store):
    """The states by kind and key, and the tells and timers, including those set aside."""
    result = tellask("store", "export", store)
    assert result.returncode == 0, result.stderr
    states, messages = {"wallets": {}, "lots": {}, "catalogs": {}}, []
    for record in map(json.loads, result.stdout.splitlines()):
        if record["type"] == "actor":
            state = msgpack.unpackb(base64.b64decode(record["state"]), strict_map_key=False)
            states.setdefault(record["kind"], {})[record["key"]] = state
        elif record["type"].endswith(("tell", "timer")):
            messages.append(record)
    return states, messages


class Crowd:
    """Users who sell and bid until the server is gone, and remember what it has shown them."""

    def __init__(self):
        self.numbers = itertools.count()
        self.sales = {}  # a lot's id by its seller, or None while there is no answer
        self.prices = {}  # the highest leading bid that was seen, by the lot's id
        self.has_bid = threading.Event()

    def sell(self, server, seller):
        """Each lot has its own seller, whose history shows how often the lot has closed."""
        self.sales[seller] = None
        answer = User(server, seller).ask("sell", "1", "a vase", 1, 1)
        assert isinstance(answer, int)
        self.sales[seller] = answer

    def finish_sales(self, server):
        for seller in [seller for seller, lot in self.sales.items() if lot is None]:
            self.sell(server, seller)

    def bid(self, server, name):
        user = User(server, name)
        while True:
            lots = [lot for lot in user.first("watch_lots") if lot["is_open"]]
            for lot in lots:
                if lot["leader"]:
                    self.prices[lot["id"]] = max(lot["price"], self.prices.get(lot["id"], 0))
            lots = [lot for lot in lots if lot["price"] < 30]  # so that lots close between kills
            if len(lots) < 3:
                self.sell(server, f"seller{next(self.numbers)}")
            for lot in random.sample(lots, min(len(lots), 2)):
                answer = user.ask("bid", lot["id"], lot["price"] + random.randint(0, 5))
                assert answer in (None, "auction.has_bid", "auction.short")
                self.has_bid.set()

    def bid_until_killed(self, server, name):
        with suppress(*GONE):
            self.bid(server, name)


def test_no_kill_loses_a_coin_or_closes_a_lot_twice(start, store):
    crowd = Crowd()
    for kills in itertools.count():
        server = start()
        crowd.finish_sales(server)
        if kills >= KILLS and crowd.prices:
            break
        assert kills < KILLS + 100, "no bid was accepted"
        crowd.has_bid.clear()
        names = [f"bidder{kills // 5 + i}" for i in random.sample(range(6), 3)]
        with ThreadPoolExecutor() as pool:
            bidders = [pool.submit(crowd.bid_until_killed, server, name) for name in names]
            crowd.has_bid.wait(30)
            time.sleep(random.uniform(0, 0.15))
            kill(server)
        for bidder in bidders:
            bidder.result()

    wait_until(lambda: not read_store(store)[1], 60)
    states, _ = read_store(store)
    wallets = states["wallets"]
    lots = {lot["shown"]["id"]: lot["shown"] for lot in states["lots"].values()}
    assert {lot["seller"]: number for number, lot in lots.items()} == crowd.sales
    assert len(lots) == len(crowd.sales)
    assert all(lot == lots[lot["id"]] for lot in User(server).first("watch_lots"))
    assert all(lots[number]["price"] >= price for number, price in crowd.prices.items())

    expected = dict.fromkeys(wallets, FIRST_COINS)
    for number, lot in lots.items():
        outcome, coins = ("sold", lot["price"]) if lot["leader"] else ("unsold", 0)
        assert not lot["is_open"]
        assert wallets[lot["seller"]]["history"] == [
            {"outcome": outcome, "lot": number, "coins": coins}
        ]
        if lot["leader"]:
            expected[lot["seller"]] += coins
            expected[lot["leader"]] -= coins
    assert not any(wallet["reserved"] for wallet in wallets.values())
    assert sum(wallet["available"] for wallet in wallets.values()) == FIRST_COINS * len(wallets)
    assert {name: wallet["available"] for name, wallet in wallets.items()} == expected
