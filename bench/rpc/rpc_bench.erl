%% Erlang distribution, with bare messages, which are quicker than gen_server's.
%% The arguments are those of workload.h; the harness gives the node its port and its flags.
-module(rpc_bench).
-export([main/1]).

-define(ADDEND, 7).

main(["server"]) ->
    process_flag(message_queue_data, off_heap),
    register(bench, self()),
    {ok, [[Port]]} = init:get_argument(erl_epmd_port),
    io:format("~s~n", [Port]),
    serve(0);
main(["client", _Port, Workload, Mode, Seconds, Window]) ->
    {bench, 'server@127.0.0.1'} ! {self(), whereis},
    Server = receive Pid -> Pid after 10000 -> halt(1) end,
    Start = now_ns(),
    Plan = {Server, list_to_atom(Workload), Start + round(list_to_float(Seconds) * 1.0e9)},
    io:format("~p~n", [run(Mode, Plan, list_to_integer(Window), Start)]),
    halt(0).

serve(Total) ->
    receive
        {From, whereis} -> From ! self(), serve(Total);
        {From, total} -> From ! Total, serve(Total);
        {From, Call} when is_pid(From) -> From ! answer(Call), serve(Total);
        Call -> serve(Total + answer(Call))
    end.

call(sum, N) -> {N, ?ADDEND};
call(struct, N) ->
    {N, N rem 1000, 16#10203, N band 1, 19.99, N + 0.1, 1700000000000 + N, -12,
     <<"blue widget">>, <<"leave at the back door">>};
call(order, N) ->
    Base = N band 7,
    {N, <<"Zoë Müller-Lindström"/utf8>>, element(N band 1 + 1, {standard, express}),
     <<"WINTER-15">>,
     #{<<"channel">> => <<"web">>, <<"currency">> => <<"EUR">>,
       <<"warehouse">> => <<"rotterdam-2">>},
     [{<<"KB-1042-BLK">>, <<"Mechanical keyboard">>, Base + 1, 89.99},
      {<<"MS-2210-GRY">>, <<"Wireless mouse">>, Base + 2, 24.95},
      {<<"CB-0307-2M">>, <<"USB-C cable, braided, 2 m">>, Base + 3, 9.49},
      {<<"MN-2701-QHD">>, <<"27-inch monitor with adjustable stand">>, Base + 4, 279.01},
      {<<"LP-0088-WHT">>, <<"Desk lamp">>, Base + 5, 34.9}]}.

answer({A, B}) -> A + B;
answer({Id, Customer, Priority, Coupon, Attributes, Lines}) ->
    Fee = maps:fold(fun(Key, Value, Sum) -> Sum + first(Key) + first(Value) end,
                    rank(Priority) + first(Customer) + first(Coupon), Attributes),
    Amounts = [Quantity * Price || {_, _, Quantity, Price} <- Lines],
    {Id, lists:sum(Amounts) + add_first_bytes(Lines, Fee), Amounts};
answer({Id, Quantity, Flags, Urgent, Price, Weight, Placed, Shelf, Item, Note}) ->
    Id + Quantity + Flags + Urgent + trunc(Price) + trunc(Weight) + Placed + Shelf +
        byte_size(Item) + byte_size(Note).

rank(standard) -> 0;
rank(express) -> 1;
rank(overnight) -> 2.

first(undefined) -> 0;
first(Text) -> binary:first(Text).

add_first_bytes([], Sum) -> Sum;
add_first_bytes([{Sku, Title, _, _} | Rest], Sum) ->
    add_first_bytes(Rest, Sum + first(Sku) + first(Title)).

%% Receipts repeat every eight orders, but for the id, so the client works out each only once.
expected(order, N) ->
    case get(N band 7) of
        undefined -> put(N band 7, answer(call(order, N))), expected(order, N);
        {_, Total, Amounts} -> {N, Total, Amounts}
    end;
expected(Workload, N) -> answer(call(Workload, N)).

now_ns() -> erlang:monotonic_time(nanosecond).

run("tell", {_, Workload, _} = Plan, Window, Start) ->
    {Sent, Total} = tell(Plan, Window, tell_window(Plan, 0, Window)),
    Rate = Sent * 1.0e9 / (now_ns() - Start),
    Total = lists:sum([answer(call(Workload, N)) || N <- lists:seq(0, Sent - 1)]),
    Rate;
run("ask", {Server, Workload, _} = Plan, Window, Start) ->
    [Server ! {self(), call(Workload, N)} || N <- lists:seq(0, Window - 1)],
    ask(Plan, Window, 0, true) * 1.0e9 / (now_ns() - Start);
run("rtt", Plan, _, Start) ->
    Times = lists:sort(round_trips(Plan, 0, Start, [])),
    lists:nth(length(Times) div 2 + 1, Times) / 1000.

%% A mailbox has no bound, so each window of tells ends with an ask, and two are under way.
tell_window({Server, _, _}, N, 0) -> Server ! {self(), total}, N;
tell_window({Server, Workload, _} = Plan, N, Left) ->
    Server ! call(Workload, N),
    tell_window(Plan, N + 1, Left - 1).

tell({_, _, End} = Plan, Window, N) ->
    Sent = tell_window(Plan, N, Window),
    receive _ -> ok end,
    case now_ns() < End of
        true -> tell(Plan, Window, Sent);
        false -> receive Total -> {Sent, Total} end
    end.

ask(_, Sent, Sent, false) -> Sent;
ask({Server, Workload, End} = Plan, Sent, N, Going) ->
    Expected = expected(Workload, N),
    receive Answer -> Expected = Answer end,
    case Going andalso (N rem 64 =/= 0 orelse now_ns() < End) of
        true -> Server ! {self(), call(Workload, Sent)}, ask(Plan, Sent + 1, N + 1, true);
        false -> ask(Plan, Sent, N + 1, false)
    end.

round_trips({_, _, End}, _, Last, Times) when Last > End -> Times;
round_trips({Server, Workload, _} = Plan, N, Last, Times) ->
    Server ! {self(), call(Workload, N)},
    Expected = answer(call(Workload, N)),
    receive Answer -> Expected = Answer end,
    Now = now_ns(),
    round_trips(Plan, N + 1, Now, [Now - Last | Times]).
