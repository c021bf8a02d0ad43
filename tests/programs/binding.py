"""A server in Python, on libtellask.so alone: binding.py LIBRARY URL. See docs/bindings.md."""

import ctypes as c
import json
import sys

ptr, text, size, handle, num = c.c_void_p, c.c_char_p, c.c_size_t, c.c_uint64, c.c_int
Handler = c.CFUNCTYPE(num, c.py_object, c.py_object, ptr, handle, text, size, ptr)
Destructor = c.CFUNCTYPE(None, c.py_object, ptr)
TELL, ASK, STREAM = range(3)
OK, LATER, JSON, REQUIRED = 0, 1, 1, 8

ta = c.CDLL(sys.argv[1])
for name, (result, *parameters) in {
    "schema_open": [ptr],
    "schema_builtin": [ptr, ptr, text],
    "schema_list": [ptr, ptr, ptr],
    "schema_struct": [ptr, ptr, text, text, num],
    "schema_field": [num, ptr, ptr, text, text, ptr, num, text],
    "schema_interface": [ptr, ptr, text],
    "schema_method": [ptr, ptr, ptr, num, text, text, ptr, num],
    "schema_parameter": [num, ptr, ptr, text, text, ptr, text],
    "schema_behavior": [ptr, ptr, text, ptr, num, Destructor],
    "schema_handler": [num, ptr, ptr, ptr, Handler, c.py_object],
    "schema_finish": [num, ptr],
    "schema_error": [ptr, ptr],
    "schema_close": [num, ptr],
    "ffi_spawn": [handle, ptr, ptr, c.py_object, num],
    "ffi_listen": [num, ptr, text, handle, text],
    "ffi_reply": [num, ptr, handle, num, text, size, ptr],
    "ffi_push": [num, ptr, handle, num, text, size, ptr],
    "ffi_raise": [num, ptr, text, text],
    "ffi_error_message": [text, ptr],
    "open": [ptr, ptr],
    "listener_url": [text, ptr, size],
    "run": [num, ptr],
    "close": [num, ptr],
}.items():
    function = getattr(ta, f"ta_{name}")
    function.restype, function.argtypes = result, parameters


def payload(value):
    data = json.dumps(value).encode()
    return JSON, data, len(data), None


class Shelf:
    """The actor. Its methods get the promise or the sink, and then the arguments."""

    def __init__(self):
        self.stock, self.waiting = {}, {}

    def add(self, cx, _, lines):
        for line in lines:
            count = self.stock[line["item"]] = self.stock.get(line["item"], 0) + line["quantity"]
            for reply in self.waiting.pop(line["item"], []):
                ta.ta_ffi_reply(cx, reply, *payload(count))
        return OK

    def count(self, cx, reply, item):
        return ta.ta_ffi_reply(cx, reply, *payload(self.stock[item]))

    def delivery(self, cx, reply, item):
        self.waiting.setdefault(item, []).append(reply)
        return LATER

    def lines(self, cx, sink):
        for item, quantity in self.stock.items():
            if status := ta.ta_ffi_push(cx, sink, *payload({"item": item, "quantity": quantity})):
                return status
        return OK


@Handler
def dispatch(shelf, method, cx, reply, data, _size, _handles):
    try:
        return method(shelf, cx, reply, *json.loads(data))
    except Exception as error:
        return ta.ta_ffi_raise(cx, f"python.{type(error).__name__}".encode(), str(error).encode())


@Destructor
def destroy(shelf, _cx):
    print("closed with", shelf.stock)


schema = ta.ta_schema_open()
string, int32 = (ta.ta_schema_builtin(schema, name) for name in (b"string", b"int32"))
line = ta.ta_schema_struct(schema, b"line", None, 0)
ta.ta_schema_field(schema, line, b"item", None, string, REQUIRED, None)
ta.ta_schema_field(schema, line, b"quantity", None, int32, 0, b"1")
interface = ta.ta_schema_interface(schema, b"shelf")
behavior = ta.ta_schema_behavior(schema, b"Shelf", interface, JSON, destroy)
for kind, function, result, parameters in [
    (TELL, Shelf.add, None, {b"lines": ta.ta_schema_list(schema, line)}),
    (ASK, Shelf.count, int32, {b"item": string}),
    (ASK, Shelf.delivery, int32, {b"item": string}),
    (STREAM, Shelf.lines, line, {}),
]:
    name = function.__name__.encode()
    method = ta.ta_schema_method(schema, interface, kind, name, None, result, 0)
    for name, type_ in parameters.items():
        ta.ta_schema_parameter(schema, method, name, None, type_, None)
    ta.ta_schema_handler(schema, behavior, method, dispatch, function)
if ta.ta_schema_finish(schema) != OK:
    sys.exit(ta.ta_ffi_error_message(ta.ta_schema_error(schema)).decode())

cx = ta.ta_open(None)
shelf = Shelf()  # The library holds only its address, so this name keeps it alive.
if ta.ta_ffi_listen(cx, sys.argv[2].encode(), ta.ta_ffi_spawn(cx, behavior, shelf, 0), None) == OK:
    print("listening on", ta.ta_listener_url(cx, 0).decode(), flush=True)
status = ta.ta_run(cx)
ta.ta_close(cx)
sys.exit(status or ta.ta_schema_close(schema))
