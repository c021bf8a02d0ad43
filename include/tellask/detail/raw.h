/*
 * The untyped functions behind the typed macros and stubs. Each behaves as the macro of the same
 * name without "raw". Language bindings call them; C programs need not.
 */
#ifndef TELLASK_DETAIL_RAW_H
#define TELLASK_DETAIL_RAW_H

#include <stdio.h>
#include <tellask/types.h>

TA_BEGIN_

struct ta_codec;
struct ta_connect_options;
struct ta_keyed_options;
struct ta_listen_options;

TA_API ta_handle ta_raw_spawn(ta_ctx *cx, const ta_behavior *behavior, const void *state,
                              const void *arguments, const ta_spawn_options *options);

/* With a constructor, the state is made by that and never moved. NULL means ta_raw_spawn. */
TA_API ta_handle ta_raw_spawn_object(ta_ctx *cx, const ta_behavior *behavior,
                                     ta_constructor *construct, const void *state,
                                     const void *arguments, const ta_spawn_options *options);

/* `construct` is as for ta_raw_spawn_object. */
TA_API ta_handle ta_raw_keyed(ta_ctx *cx, const ta_behavior *behavior, const char *name,
                              ta_constructor *construct, const void *state,
                              const struct ta_keyed_options *options);
TA_API ta_handle ta_raw_keyed_self(ta_ctx *cx, const ta_interface *interface);
TA_API ta_handle ta_raw_bind_key(ta_ctx *cx, ta_handle kind, const char *key);

TA_API ta_handle ta_raw_self(ta_ctx *cx, const ta_interface *interface);
TA_API int ta_raw_stop(ta_ctx *cx, ta_handle actor);
TA_API ta_handle ta_raw_watch(ta_ctx *cx, ta_handle actor);
TA_API int ta_raw_retain(ta_ctx *cx, ta_handle actor);
TA_API int ta_raw_release(ta_ctx *cx, ta_handle actor);
TA_API int ta_raw_tie(ta_ctx *cx, ta_handle actor);

TA_API int ta_raw_tell(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments);
TA_API ta_handle ta_raw_ask(ta_ctx *cx, ta_handle to, const ta_method *method,
                            const void *arguments);
TA_API ta_handle ta_raw_stream(ta_ctx *cx, ta_handle to, const ta_method *method,
                               const void *arguments);
TA_API ta_handle ta_raw_stream_by_name(ta_ctx *cx, ta_handle to, const char *method,
                                       ta_value arguments);
TA_API int ta_raw_tell_by_name(ta_ctx *cx, ta_handle to, const char *method, ta_value arguments);
TA_API ta_handle ta_raw_ask_by_name(ta_ctx *cx, ta_handle to, const char *method,
                                    ta_value arguments);
TA_API ta_handle ta_raw_ready(ta_ctx *cx, ta_handle to);
TA_API int ta_raw_defer(ta_ctx *cx, ta_handle future);

TA_API int ta_raw_reply(ta_ctx *cx, ta_handle promise, const ta_type *type, const void *value);
TA_API int ta_raw_fail(ta_ctx *cx, ta_handle promise, const char *name, const char *format, ...)
    TA_PRINTF_(4, 5);
TA_API int ta_raw_reject(ta_ctx *cx, ta_handle promise, const ta_error *error);
TA_API bool ta_raw_awaited(ta_ctx *cx, ta_handle promise);
TA_API ta_handle ta_raw_canceled(ta_ctx *cx, ta_handle promise);
TA_API int ta_raw_forward(ta_ctx *cx, ta_handle promise, ta_handle future);

TA_API ta_handle ta_raw_stream_open(ta_ctx *cx, const ta_type *type, ta_handle *sink);
TA_API int ta_raw_push(ta_ctx *cx, ta_handle sink, const ta_type *type, const void *value);
TA_API int ta_raw_end(ta_ctx *cx, ta_handle sink);
TA_API ta_handle ta_raw_next(ta_ctx *cx, ta_handle stream);
TA_API int ta_raw_each(void *self, ta_ctx *cx, ta_handle stream, const ta_step *step,
                       const void *captures);
TA_API ta_handle ta_raw_every(ta_ctx *cx, uint64_t milliseconds);
TA_API ta_handle ta_raw_topic_open(ta_ctx *cx, const ta_type *type, int when_slow, size_t backlog);
TA_API int ta_raw_subscribe(ta_ctx *cx, ta_handle topic, ta_handle sink);

TA_API int ta_raw_wait(ta_ctx *cx, ta_handle future, void *value, size_t value_size);
TA_API int ta_raw_then(void *self, ta_ctx *cx, ta_handle future, const ta_step *step,
                       const void *captures);

/* The handler of `method` calls this, with its own arguments, to run `async` in its place. */
TA_API int ta_raw_async(void *self, ta_ctx *cx, ta_handle reply, const void *arguments,
                        const ta_method *method, const ta_async *async);
TA_API ta_handle ta_raw_launch(void *self, ta_ctx *cx, const ta_async *async, const ta_type *type,
                               const void *arguments);
TA_API int ta_raw_await(ta_ctx *cx, ta_handle future, void *value, size_t value_size);

TA_API int ta_raw_status(ta_ctx *cx, ta_handle future);
TA_API int ta_raw_cancel(ta_ctx *cx, ta_handle future);
TA_API ta_handle ta_raw_after(ta_ctx *cx, uint64_t milliseconds);
TA_API ta_handle ta_raw_closing(ta_ctx *cx);
TA_API ta_handle ta_raw_debounce(ta_ctx *cx, ta_handle *timer, uint64_t milliseconds);
TA_API ta_handle ta_raw_when(ta_ctx *cx, int descriptor, int events);
TA_API ta_handle ta_raw_catch(ta_ctx *cx, ta_handle future, const char *name, const void *fallback);
TA_API ta_handle ta_raw_offload(ta_ctx *cx, const ta_work *work, const void *arguments);

/* `type` is the result's: for all, a list or void. */
TA_API ta_handle ta_raw_all(ta_ctx *cx, const ta_type *type, const void *futures, size_t count);
TA_API ta_handle ta_raw_race(ta_ctx *cx, const ta_type *type, const void *futures, size_t count);

TA_API void *ta_raw_keep(ta_ctx *cx, const ta_type *type, const void *value);
TA_API bool ta_raw_equal(const ta_type *type, const void *one, const void *other);
TA_API void *ta_raw_as(const ta_type *type, ta_object object);

TA_API int ta_raw_encode(struct ta_codec *codec, const ta_type *type, const void *value,
                         ta_bytes *encoded);
TA_API int ta_raw_decode(struct ta_codec *codec, const ta_type *type, ta_bytes encoded,
                         void *value);
TA_API int ta_raw_encode_file(struct ta_codec *codec, const ta_type *type, const void *value,
                              FILE *file);
TA_API int ta_raw_decode_file(struct ta_codec *codec, const ta_type *type, FILE *file, void *value);
TA_API int ta_raw_decode_next(struct ta_codec *codec, const ta_type *type, void *value);
TA_API int ta_raw_print(const ta_type *type, const void *value, FILE *file);

/*
 * These report an exception that was caught, by its text `what`. Each gives the value for the code
 * that threw to return. ta_raw_thrown crashes the running actor, or else logs.
 */
TA_API int ta_raw_thrown(ta_ctx *cx, const char *thrower, const char *what);
TA_API int ta_raw_constructor_thrown(ta_ctx *cx, const char *what);
TA_API int ta_raw_task_thrown(ta_task *task, const char *what);
TA_API const char *ta_raw_conversion_thrown(ta_space *space, const char *what);

/* The error of a ta_constructor that can only copy, and was given NULL. */
TA_API int ta_raw_needs_state(ta_ctx *cx);

TA_API int ta_raw_listen(ta_ctx *cx, const char *url, ta_handle actor,
                         const struct ta_listen_options *options);
TA_API ta_handle ta_raw_connect(ta_ctx *cx, const ta_type *reference, const char *urls,
                                const struct ta_connect_options *options);
TA_API int ta_raw_disconnect(ta_ctx *cx, ta_handle to);
TA_API int ta_raw_login(ta_ctx *cx, const char *name, ta_handle actor);
TA_API ta_handle ta_raw_session(ta_ctx *cx, const ta_type *reference, ta_handle to);

TA_END_

#endif
