#include "club.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    club_notes *notes;
    bool is_counted;
    char signer[32];
} doorman;
TA_ACTOR(doorman, club, TA_ON_STOP(doorman_stop));

static void doorman_stop(doorman *self, ta_ctx *cx)
{
    (void)cx;
    self->notes->actors -= self->is_counted;
}

static ta_ref(club) another(doorman *self, ta_ctx *cx)
{
    ta_ref(club) made = ta_spawn_with(cx, doorman, (&(doorman){self->notes, true, ""}), NULL);
    self->notes->actors += made.id != 0;
    return made;
}

static ta_str user_of(ta_ctx *cx)
{
    const ta_peer *peer = ta_caller(cx);
    return peer && peer->user ? peer->user : "";
}

static int doorman_login(doorman *self, ta_ctx *cx, ta_promise(ta_ref(club)) reply, ta_str name)
{
    ta_ref(club) own = another(self, cx);
    int status = own.id ? ta_login(cx, name, own) : TA_ENOMEM;
    return status == TA_OK ? ta_reply(cx, ta_ref(club), reply, own) : status;
}

static int doorman_logout(doorman *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    int status = ta_logout(cx);
    return status == TA_OK ? ta_done(cx, reply) : status;
}

static int doorman_revoke(doorman *self, ta_ctx *cx, ta_promise(size_t) reply, ta_str name)
{
    (void)self;
    return ta_reply(cx, size_t, reply, ta_revoke(cx, name));
}

static int doorman_cart(doorman *self, ta_ctx *cx, ta_promise(ta_ref(club)) reply)
{
    ta_ref(club) cart = another(self, cx);
    int status = cart.id ? ta_tie(cx, cart) : TA_ENOMEM;
    return status == TA_OK ? ta_reply(cx, ta_ref(club), reply, cart) : status;
}

static int doorman_who(doorman *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, user_of(cx));
}

static int doorman_certificate(doorman *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    const char *subject = ta_caller(cx)->certificate;
    return ta_reply(cx, ta_str, reply, subject ? subject : "");
}

static int doorman_address(doorman *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, ta_caller(cx)->address);
}

static int doorman_weigh(doorman *self, ta_ctx *cx, ta_promise(size_t) reply, ta_str text)
{
    (void)self;
    return ta_reply(cx, size_t, reply, strlen(text));
}

static int doorman_sign(doorman *self, ta_ctx *cx)
{
    snprintf(self->signer, sizeof self->signer, "%s", user_of(cx));
    return TA_OK;
}

static int doorman_signer(doorman *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, self->signer);
}

TA_STEP(tick, doorman, void, (ta_sink(int64_t), out), (int64_t, last), (int64_t, fail_after))
{
    int status = last == fail_after ? ta_raise(cx, "club.tired", "no more ticks")
                                    : ta_push(cx, int64_t, out, last + 1);
    if (status == TA_OK || status == TA_EFULL)
        return ta_then(self, cx, ta_after(cx, 5), tick, out, last + (status == TA_OK), fail_after);
    self->notes->tickers--;
    return status;
}

static int doorman_ticks(doorman *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t fail_after)
{
    self->notes->tickers++;
    return tick(self, cx, NULL, out, 0, fail_after);
}

TA_STEP(log_in_now, doorman, void, (ta_sink(int64_t), out))
{
    int status = ta_login(cx, "late", (ta_ref(void)){0});
    return status == TA_OK ? ta_end(cx, out) : status;
}

static int doorman_log_in_late(doorman *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    ta_push(cx, int64_t, out, 1);
    return ta_then(self, cx, ta_after(cx, 700), log_in_now, out);
}

static int doorman_tickers(doorman *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->notes->tickers);
}

static int doorman_actors(doorman *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->notes->actors);
}

ta_ref(club) open_club(ta_ctx *cx, club_notes *notes, uint32_t loop)
{
    return ta_spawn_with(cx, doorman, &(doorman){.notes = notes},
                         &(ta_spawn_options){.loop = loop});
}

typedef struct {
    char unused;
} site;
TA_ACTOR(site, ta_http);

static int say(ta_ctx *cx, ta_promise(ta_http_response) reply, ta_str text)
{
    return ta_reply(cx, ta_http_response, reply, (ta_http_response){.body = {text, strlen(text)}});
}

TA_STEP(say_later, site, void, (ta_promise(ta_http_response), reply))
{
    return say(cx, reply, ta_fmt(cx, "at last, %s", user_of(cx)));
}

static int mirror(ta_ctx *cx, ta_promise(ta_http_response) reply, ta_http_request request)
{
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_http_header type = {"Content-Type", "application/json"};
    ta_http_response response = {.status = 201, .headers = {&type, 1}};
    int status = json ? ta_encode(json, ta_http_request, &request, &response.body) : TA_ENOMEM;
    status = status == TA_OK ? ta_reply(cx, ta_http_response, reply, response) : status;
    ta_codec_close(json);
    return status;
}

/* Three of them. The query is the length to give, or "fail" for the last to fail. */
static int say_piece(ta_ctx *cx, ta_promise(ta_http_response) reply, ta_http_request request)
{
    ta_str text = ta_fmt(cx, "%u@%u;", (unsigned)request.more, (unsigned)request.offset);
    if (request.more == 2 && strcmp(request.query, "fail") == 0)
        return ta_fail(cx, reply, "site.broken", "oops");
    return ta_reply(cx, ta_http_response, reply,
                    (ta_http_response){.body = {text, strlen(text)},
                                       .length = strtoul(request.query, NULL, 10),
                                       .more = (request.more + 1) % 3});
}

static int site_serve(site *self, ta_ctx *cx, ta_promise(ta_http_response) reply,
                      ta_http_request request)
{
    ta_http_header given = {ta_http_find(&request, "x-name"),
                            ta_fmt(cx, "%.*s", (int)request.body.size, (char *)request.body.data)};
    if (strcmp(request.path, "/site/login") == 0)
        return ta_login(cx, request.query, (ta_ref(void)){0}) == TA_OK ? say(cx, reply, "welcome")
                                                                       : ta_last_error(cx)->code;
    if (strcmp(request.path, "/site/who") == 0)
        return say(cx, reply, user_of(cx));
    if (strcmp(request.path, "/site/fail") == 0)
        return ta_fail(cx, reply, "site.broken", "<b>oops</b>");
    if (strcmp(request.path, "/site/later") == 0)
        return ta_then(self, cx, ta_after(cx, 20), say_later, reply);
    if (strcmp(request.path, "/site/empty") == 0)
        return say(cx, reply, "");
    if (strcmp(request.path, "/site/large") == 0)
        return say(cx, reply, ta_fmt(cx, "%08000000d", 7));
    if (strcmp(request.rest, "/pieces") == 0)
        return say_piece(cx, reply, request);
    if (strcmp(request.path, "/site/header") == 0)
        return ta_reply(cx, ta_http_response, reply, (ta_http_response){.headers = {&given, 1}});
    return mirror(cx, reply, request);
}

ta_ref(ta_http) open_site(ta_ctx *cx)
{
    return site_spawn(cx);
}
