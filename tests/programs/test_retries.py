"""Automatic retries on the wire, as "Retrying" in docs/protocol.md specifies them."""

import re
import struct

import msgpack
import pytest
import wire
from conftest import BUILD

OFFER = {"retries": True, "max_metadata_bytes": 1024}


@pytest.fixture
def bank(serve):
    command = ["env", "TELLASK_STORE=memory:", BUILD / "examples/bank"]
    return serve("tcp://127.0.0.1:0", program=command).url


def deposit(peer, cents, retry_of=None):
    tag = wire.metadata({"tellask-retry": f"{retry_of}.0"}) if retry_of else b""
    peer.define("deposit")
    peer.send(wire.call(0, tag + msgpack.packb(["ada", cents]), 1, wire.HAS_METADATA * bool(tag)))
    return peer.answer()[2]


def settled(sequence):
    return wire.frame(wire.SETTLED, body=struct.pack("<Q", sequence))


def test_only_a_durable_kind_gives_a_client_id_and_only_if_asked(bank, playground):
    def id_from(url, **terms):
        with wire.Native(url, **terms) as peer:
            return peer.terms["client_id"]

    one, other = id_from(bank, **OFFER), id_from(bank, **OFFER)
    assert re.fullmatch("[0-9a-f]{48}", one)
    assert one[:16] == other[:16] and one != other
    assert id_from(bank) == id_from(bank, retries=True) == id_from(playground.url, **OFFER) == ""


def test_tells_count_in_the_sequence_and_a_settled_answer_is_removed(bank):
    with wire.Native(bank, **OFFER) as first, wire.Native(bank, **OFFER) as second:
        client = first.terms["client_id"]
        first.define("deposit", "credit")
        first.send(wire.call(1, msgpack.packb(["ada", 1])))
        assert deposit(first, 10) == 11
        first.send(settled(3))
        assert deposit(first, 100) == 111
        assert deposit(second, 100, f"{client}.3") == 111
        assert deposit(second, 10, f"{client}.2") == 121


def test_a_first_attempt_that_comes_after_its_retry_does_not_run(bank):
    with wire.Native(bank, **OFFER) as first, wire.Native(bank, **OFFER) as second:
        assert deposit(second, 10, first.terms["client_id"] + ".1") == 10
        assert deposit(first, 10)[1] == "tellask.canceled"
        assert deposit(second, 1) == 11


def test_a_retry_that_comes_after_another_was_refused_gets_the_same_error(bank):
    with wire.Native(bank, **OFFER) as peer:
        tag = wire.metadata({"tellask-retry": peer.terms["client_id"][:16] + "0" * 32 + ".1.0"})
        transfer = wire.call(1, tag + msgpack.packb(["ada", "bob", 5]), 1, wire.HAS_METADATA)
        peer.define("deposit", "transfer")
        for balance in (10, 20):
            peer.send(transfer)
            assert peer.answer()[2] == [-1, "tellask.outcome", "bank.short: ada cannot pay that"]
            assert deposit(peer, 10) == balance


def test_a_guess_at_a_client_id_neither_reads_its_answers_nor_bars_it(bank):
    with wire.Native(bank, **OFFER) as first, wire.Native(bank, **OFFER) as second:
        client = first.terms["client_id"]
        assert deposit(first, 10) == 10
        assert deposit(second, 1, client[:-1] + "01"[client[-1] == "0"] + ".1") == 11
        assert deposit(first, 100) == 111


@pytest.mark.parametrize("terms, frame", [({}, settled(1)), (OFFER, wire.frame(wire.SETTLED))])
def test_a_settled_that_is_malformed_or_not_agreed_closes_the_connection(bank, terms, frame):
    with wire.Native(bank, **terms) as peer:
        peer.send(frame)
        kind, _, error = peer.answer()
        assert (kind, error[1]) == (wire.CLOSE, "tellask.protocol")
