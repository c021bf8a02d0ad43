%% Erlang. PLACING is "free", or "apart", which binds processes as tellask's actors are placed.
-module(actors_bench).
-export([main/1]).

main([Workload, Placing, Count]) ->
    Began = erlang:monotonic_time(nanosecond),
    Expected = start(Workload, Placing, list_to_integer(Count)),
    receive Result -> Expected = Result end,
    io:format("~.9f~n", [(erlang:monotonic_time(nanosecond) - Began) / 1.0e9]),
    halt().

place("free", _, Function, Options) -> spawn_opt(Function, Options);
place("apart", Number, Function, Options) -> spawn_opt(Function, [{scheduler, 1 + Number rem 2} | Options]).

start("tree", _, Count) ->
    Owner = self(),
    spawn(fun() -> grow(Owner, 0, Count) end),
    Count * (Count - 1) div 2;
start("fan-in", Placing, Count) ->
    Owner = self(),
    Each = Count div 100,
    Sink = place(Placing, 0, fun() -> sum(Owner, Count, 0) end, [{message_queue_data, off_heap}]),
    [place(Placing, 1, fun() -> pour(Sink, 0, Each) end, []) || _ <- lists:seq(1, 100)],
    100 * (Each * (Each - 1) div 2);
start(Workload, Placing, Count) ->
    Owner = self(),
    Size = case Workload of "ring" -> 1000; "ping-pong" -> 2 end,
    First = place(Placing, 0, fun() -> receive {next, Next} -> relay(Next, Owner, 1) end end, []),
    Link = fun(Number, Next) -> place(Placing, Number, fun() -> relay(Next, Owner, 1) end, []) end,
    First ! {next, lists:foldl(Link, First, lists:seq(1, Size - 1))},
    First ! Count,
    Count div Size + 1.

relay(Next, Owner, Seen) ->
    receive
        0 -> Owner ! Seen;
        Left -> Next ! Left - 1, relay(Next, Owner, Seen + 1)
    end.

sum(Parent, 0, Total) -> Parent ! Total;
sum(Parent, Awaited, Total) -> receive Amount -> sum(Parent, Awaited - 1, Total + Amount) end.

pour(_, Count, Count) -> ok;
pour(Sink, Sent, Count) -> Sink ! Sent, pour(Sink, Sent + 1, Count).

grow(Parent, First, 1) -> Parent ! First;
grow(Parent, First, Count) ->
    Self = self(),
    Part = Count div 10,
    [spawn(fun() -> grow(Self, First + I * Part, Part) end) || I <- lists:seq(0, 9)],
    sum(Parent, 10, 0).
