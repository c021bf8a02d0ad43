"""The hardened heap, through ta_alloc and LD_PRELOAD. It needs a build without sanitizers.

For a cross build, TELLASK_EMULATOR is the qemu-user command that runs its programs.
"""

import os
import shlex
import signal
import statistics
import subprocess
import sys

import pytest
from conftest import BUILD, LIBRARIES, ROOT

MIB = 1 << 20
MALLOC = BUILD / "libtellask-malloc.so"
EMULATOR = shlex.split(os.environ.get("TELLASK_EMULATOR", ""))
PROGRAM = (BUILD / "tests" / "heap-api").read_bytes()
IS_32_BIT = PROGRAM[4] == 1  # the ELF class

# LD_PRELOAD itself would go to the emulator.
PRELOAD = {"QEMU_SET_ENV": f"LD_PRELOAD={MALLOC}"} if EMULATOR else {"LD_PRELOAD": str(MALLOC)}

needs_host_build = pytest.mark.skipif(
    bool(EMULATOR) or b"GLIBC_2" not in PROGRAM,
    reason="this machine's tools cannot load a build for another processor or C library",
)


def scenario(name, number=0, heap="", way="api", before=(), build=BUILD):
    if way == "preload" and not MALLOC.exists():
        pytest.skip("a static build has no libtellask-malloc.so")
    env = {**os.environ, "TELLASK_HEAP": heap, **(PRELOAD if way == "preload" else {})}
    command = [*before, *EMULATOR, build / "tests" / f"heap-{way}", name, str(number)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def output(*arguments, **options):
    done = scenario(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def numbers(*arguments, **options):
    return [int(word) for word in output(*arguments, **options).split()]


def assert_stopped(done, fault, offset, size):
    address = int(done.stdout.split()[-1], 16) + offset
    assert done.returncode == -signal.SIGABRT
    assert f"tellask heap: {fault} at {address:#x}: " in done.stderr
    assert f"block of {size} bytes" in done.stderr


both_ways = pytest.mark.parametrize("way", ["api", "preload"])


@both_ways
@pytest.mark.parametrize("size", [1, 17, 33, 65, 128, 333, 120 << 10])
def test_free_erases_all_of_a_block(way, size):
    assert output("erase", size, way=way) == "erased"


@both_ways
@pytest.mark.parametrize("warm_up", [0, 500_000])
def test_a_spray_never_gets_the_address(way, warm_up):
    output("spray", warm_up, way=way)


def test_pushing_through_has_a_floor_and_no_fixed_end():
    first, second = (numbers("push_through", 8 if EMULATOR else 20) for _ in range(2))
    assert min(first + second) >= 80_000
    assert statistics.stdev(first + second) > 10_000
    assert first != second


@pytest.mark.parametrize(("sizes", "floor"), [(1, 80_000), (2, 80_000), (5, 65_000)])
def test_other_sizes_do_not_flush_a_block_out(sizes, floor):
    """The floor is half of a size's share of the budget, so it falls as more sizes are busy."""
    assert numbers("flush_with_other_sizes", sizes)[0] >= floor


def test_asking_for_an_impossible_size_does_not_flush_it_either():
    assert numbers("impossible_size")[0] >= 80_000


@both_ways
@pytest.mark.parametrize(("size", "usable"), [(24, 32), (333, 352), (70_000, 73_728)])
def test_a_write_after_free_is_found(way, size, usable):
    done = scenario("write_after_free", size, "budget=1M", way)
    assert_stopped(done, "write after free", size - 1, usable)


def test_it_is_found_when_nothing_is_allocated_any_more():
    done = scenario("write_after_free_and_only_free", 64, "budget=64K")
    assert_stopped(done, "write after free", 63, 64)
    assert_stopped(scenario("drain", 64), "write after free", 63, 64)


@both_ways
@pytest.mark.parametrize(("size", "usable"), [(333, 352), (MIB, MIB)])
def test_a_double_or_invalid_free_is_found_at_once(way, size, usable):
    assert_stopped(scenario("double_free", size, way=way), "double free", 0, usable)
    assert_stopped(scenario("free_inside", size, "off", way), "invalid free", 16, usable)
    foreign = scenario("free_foreign", way=way)
    assert foreign.returncode == -signal.SIGABRT
    assert "invalid free at 0x" in foreign.stderr


def test_a_large_blocks_addresses_stay_unusable():
    assert scenario("read_after_free", MIB).returncode == -signal.SIGSEGV
    borrowed = scenario("keep_borrowed_large", 300_000)
    assert (borrowed.returncode, borrowed.stdout) == (-signal.SIGSEGV, "erased\n")


def test_realloc_frees_the_block_that_it_moves():
    assert scenario("read_after_realloc", MIB, way="preload").returncode == -signal.SIGSEGV
    assert output("read_after_realloc", 100, way="preload") == "0"


@pytest.mark.parametrize(("heap", "most"), [("", 85), ("budget=4MiB", 16)])
def test_memory_is_filled_only_by_use_and_follows_the_budget(heap, most):
    start, after_a_little, after_much = numbers("memory", heap=heap)
    assert after_a_little - start <= 2
    assert after_much - start <= most


@pytest.mark.skipif(bool(EMULATOR), reason="qemu's own pages are counted with the program's")
def test_starting_touches_few_pages():
    """Each of the eight sizes needs a page for its block, and about one for its records."""
    assert numbers("first_pages", 8)[0] <= 30


@both_ways
@pytest.mark.parametrize("size", [333, 70_000])
def test_a_purge_gives_the_quarantines_pages_back(way, size):
    start, full, purged = numbers("purge_when_full", size, way=way)
    assert full - start >= 60
    assert purged - start <= (8 if EMULATOR else 4)  # qemu has a record for each page


@pytest.mark.parametrize("heap", ["budget=1M", "budget=1M,erase=0", "off"])
@pytest.mark.parametrize("size", [48, 333, 5000, 70_000])
def test_a_purge_spares_live_blocks(size, heap):
    output("purge_among_live_blocks", size, heap)


def test_purges_do_not_lower_the_floor():
    assert min(numbers("push_through_with_purges", 1 if EMULATOR else 4)) >= 80_000


@pytest.mark.parametrize(("size", "usable"), [(24, 32), (333, 352), (70_000, 73_728)])
def test_a_purge_hides_no_fault(size, usable):
    for name in ["write_then_purge", "purge_then_write"]:
        assert_stopped(scenario(name, size, "budget=2M"), "write after free", size - 1, usable)
    assert_stopped(scenario("purge_then_free_again", size), "double free", 0, usable)


def test_a_loop_plans_to_wake_only_if_there_is_memory_to_give_back():
    at_first, after_a_little, after_much = numbers("timeouts")
    assert (at_first, after_a_little) == (-1, -1)
    assert 3000 < after_much < 5000


def test_a_waiting_purge_does_not_keep_ta_run_alive():
    assert numbers("run_ends")[0] < 3000


def test_a_simulated_loop_ignores_the_heap():
    assert numbers("simulated", 30_000) == numbers("simulated", 0)


@both_ways
@pytest.mark.parametrize("size", [1024, MIB, 80 * MIB])
def test_short_of_memory_it_drains_before_it_fails(way, size):
    if EMULATOR and size > MIB:
        pytest.skip("qemu ignores RLIMIT_AS, and the last 100 MiB of its addresses fragment")
    small_space = ["env", "QEMU_RESERVED_VA=4G"] if EMULATOR and not IS_32_BIT else []
    output("scarcity", size, way=way, before=small_space)


@pytest.mark.parametrize("size", [MIB, 1000 * MIB])
def test_freed_large_blocks_leave_addresses_for_the_rest_of_the_process(size):
    before, after = numbers("addresses", size)
    assert before - after <= 256 + 16


@both_ways
@pytest.mark.parametrize(("heap", "budget"), [("", 64), ("budget=1M", 1), ("off", 0)])
def test_threads_free_each_others_blocks_and_come_and_go(way, heap, budget):
    """Resident MiB: the budget, half as much idle, and the program with its caches."""
    rounds = 1500 if EMULATOR else 10_000
    emulator = numbers("threads", 0, heap, way)[0] if EMULATOR else 0
    assert numbers("threads", rounds, heap, way)[0] - emulator < budget * 1.5 + 30


@both_ways
def test_fork_is_safe_and_children_draw_their_own_numbers(way):
    output("fork_among_threads", 60, "budget=1M", way)
    assert len(set(numbers("fork_and_draw", 4, way=way))) == 4


def by_size(*arguments):
    rows = [[int(word) for word in line.split()] for line in output(*arguments).splitlines()]
    return {row[0]: row[1:] for row in rows}


@pytest.mark.parametrize(
    ("budget", "heap", "expected"),
    [(0, "", 64 * MIB), (8 * MIB, "", 8 * MIB), (8 * MIB, "budget=2m", 2 * MIB)],
)
def test_statistics_show_the_budget_in_force(budget, heap, expected):
    rows = by_size("statistics", budget, heap)
    held_blocks, held_bytes, released_blocks, released_bytes = rows[352]
    assert held_blocks + released_blocks == 300_000
    assert (held_bytes, released_bytes) == (held_blocks * 352, released_blocks * 352)
    assert rows[112] == [10, 1120, 0, 0]
    assert rows[-1] == [3, 3 * MIB, 0, 0]
    assert 0.95 * expected < rows[0][1] == held_bytes + 1120 <= expected


@pytest.mark.parametrize(("option", "heap"), [(4095, ""), (0, "budget=4G"), (0, "budget=8193M")])
def test_a_budget_beyond_the_address_space_does_not_wrap(option, heap):
    expected = (512 if IS_32_BIT else 600) * MIB
    assert 0.99 * expected < numbers("large_budget", option, heap)[0] <= expected


def test_a_runtimes_memory_budget_scales_the_quarantine():
    assert 0.9 * 2 * MIB < by_size("small_runtime", 32 * MIB)[0][1] <= 2 * MIB


@pytest.mark.parametrize(
    ("option", "heap", "seen", "stops"),
    [
        (0, "", "erased reused", True),
        (1, "", "intact held", False),
        (2, "", "erased held", False),
        (3, "budget=0", "erased reused", True),
        (3, "erase=0", "intact held", False),
        (3, "check=off", "erased held", False),
        (3, "off", "intact reused", False),
        (1, "erase=1", "erased held", True),
        (3, "erase=0,budget=lots", "erased held", True),
    ],
)
def test_each_defence_can_be_turned_off(option, heap, seen, stops):
    done = scenario("configure", option, heap)
    assert done.stdout.startswith(seen)
    assert done.returncode == (-signal.SIGABRT if stops else 0)
    assert ('TELLASK_HEAP is ignored: "budget=lots"' in done.stderr) == ("lots" in heap)


def test_arena_chunks_go_through_the_quarantine():
    assert output("keep_borrowed") == "erased"


@needs_host_build
def test_it_steps_aside_for_asan_and_valgrind(tmp_path):
    """The library itself is built without the sanitizer here."""
    (tmp_path / "tests").mkdir()
    command = ["cc", "-fsanitize=address", f"-I{ROOT}/include", ROOT / "tests/heap/scenarios.c"]
    command += [BUILD / "libtellask.a", *LIBRARIES]
    subprocess.run([*command, "-o", tmp_path / "tests/heap-api"], check=True)
    assert "heap-use-after-free" in scenario("erase", 333, build=tmp_path).stderr
    checked = scenario("erase", 333, before=["valgrind", "-q"])
    assert "inside a block of size 333 free'd" in checked.stderr


@pytest.mark.parametrize("heap", ["", "off"])
def test_the_whole_malloc_family(heap):
    output("family", heap=heap, way="preload")


@needs_host_build
@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-c", "import json; print(len(json.dumps([*map(str, range(300000))])))"],
        ["sh", "-c", "seq 200000 | sort --parallel=2 -r | gzip -n | cksum"],
        ["cc", "-O2", "-S", "-o-", f"-I{ROOT}/include", ROOT / "examples" / "hello.c"],
    ],
    ids=["python", "shell", "cc"],
)
def test_other_programs_give_the_same_output(command):
    preloaded = subprocess.run(command, env=os.environ | PRELOAD, capture_output=True, check=True)
    assert (preloaded.stdout, preloaded.stderr) == (subprocess.check_output(command), b"")
