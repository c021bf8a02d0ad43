#include "spore/archive.h"

#include <stdio.h>

typedef struct {
    int32_t degrees;
} heat;

static const char *heat_to_text(ta_space *space, const heat *value, ta_str *text)
{
    char *made = ta_space_alloc(space, 16);
    if (made)
        snprintf(made, 16, "%dC", value->degrees);
    *text = made;
    return value->degrees < -273 ? "too cold" : NULL;
}

static const char *heat_from_text(ta_space *space, ta_str text, heat *value)
{
    (void)space;
    (void)text;
    (void)value;
    return "it is only written";
}

TA_CUSTOM(heat, ta_str, heat_to_text, heat_from_text);
TA_ENUM(mood, calm, (wild, 7));
TA_CHARS(code, 4);
TA_ARRAY(pair, uint8_t, 2);
TA_MAP(by_word, ta_str, int16_t);
TA_MAP(by_number, int32_t, ta_str);
TA_STRUCT(dot, (float, x), TA_NAME("geo.Dot"));
TA_VARIANT(figure, (dot, dot));
TA_STRUCT(specimen, (bool, yes), (int8_t, small), (uint64_t, huge), (double, real), (ta_str, text),
          (ta_bytes, raw), (ta_time, when), (mood, mood), (code, code), (pair, pair),
          (ta_optional(int32_t), some), (ta_optional(int32_t), none), (ta_list(dot), dots),
          (by_word, words), (by_number, numbers), (figure, figure), (ta_object, object),
          (heat, heat), (ta_value, any), (ta_pointer(dot), nowhere), (ta_ref(void), owner),
          (ta_opaque, secret), (int32_t, renamed, TA_NAME("newName")));
TA_STRUCT(chain, (int32_t, number), (ta_pointer(chain), next));
TA_STRUCT(account, (ta_str, name), (ta_list(int64_t), entries));
TA_TYPEDEF(accounts, ta_list(account));

typedef struct {
    ta_spore_options options;
    specimen specimen;
    chain links[100];
    accounts *accounts;
    int64_t number;
    int64_t visits;
} keeper;
TA_ACTOR(keeper, archive, TA_ON_START(keeper_start), TA_ON_STOP(keeper_stop));

static int keeper_start(keeper *self, ta_ctx *cx)
{
    static dot dots[] = {{1.5F}, {2.5F}};
    static const by_word_entry words[] = {{"one", 1}, {"two", 2}};
    static const by_number_entry numbers[] = {{-3, "minus three"}};
    static const ta_value items[] = {{.kind = TA_NIL}, {.kind = TA_INT, .as.integer = 2}};
    static const ta_pair pairs[] = {{{.kind = TA_STRING, .count = 1, .as.string = "k"},
                                     {.kind = TA_LIST, .count = 2, .as.items = items}}};
    self->specimen = (specimen){true,
                                -8,
                                UINT64_MAX,
                                0.25,
                                "zoë",
                                {"\xff", 1},
                                {86400, 500000000},
                                mood_wild,
                                {"abc"},
                                {{1, 255}},
                                ta_some(int32_t, 5),
                                ta_none(int32_t),
                                {dots, 2},
                                {words, 2},
                                {numbers, 1},
                                ta_case(figure, dot, {3}),
                                ta_object_of(dot, &dots[0]),
                                {21},
                                ta_dict(pairs, 1),
                                NULL,
                                ta_cast(void, ta_self(cx, archive)),
                                self,
                                9};
    for (int32_t i = 0; i < 100; i++)
        self->links[i] = (chain){i, &self->links[(i + 1) % 100]};
    ta_list(int64_t) entries = ta_list_of(int64_t, 1, 2, 3);
    self->accounts = ta_keep(cx, accounts, ta_list_of(account, {"Ann", entries}, {"Bob", entries}));
    return self->accounts ? TA_OK : TA_ENOMEM;
}

static void keeper_stop(keeper *self, ta_ctx *cx)
{
    ta_drop(cx, self->accounts);
}

static int replace_accounts(keeper *self, ta_ctx *cx, accounts all)
{
    accounts *copy = ta_keep(cx, accounts, all);
    if (!copy)
        return TA_ENOMEM;
    ta_drop(cx, self->accounts);
    self->accounts = copy;
    return TA_OK;
}

static int keeper_shuffle(keeper *self, ta_ctx *cx, ta_promise(void) reply)
{
    int status = replace_accounts(self, cx, *self->accounts);
    return status == TA_OK ? ta_done(cx, reply) : status;
}

static int keeper_close_accounts(keeper *self, ta_ctx *cx, ta_promise(void) reply)
{
    int status = replace_accounts(self, cx, (accounts){0});
    return status == TA_OK ? ta_done(cx, reply) : status;
}

static int keeper_visits(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->visits);
}

/* What spores can call. */

static int deposit(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result)
{
    keeper *self = job->self;
    if (job->at >= self->accounts->count || job->record != &self->accounts->items[job->at])
        return ta_raise(job->cx, "bank.no_account", "there is no account");
    if (arguments.count != 1 || arguments.items[0].kind != TA_INT)
        return ta_raise(job->cx, "bank.bad_amount", "deposit takes an integer");
    account all[] = {self->accounts->items[0], self->accounts->items[1]};
    ta_list(int64_t) *entries = &all[job->at].entries;
    int64_t *more = ta_scratch(job->cx, (entries->count + 1) * sizeof *more);
    if (!more)
        return TA_ENOMEM;
    memcpy(more, entries->items, entries->count * sizeof *more);
    more[entries->count++] = arguments.items[0].as.integer;
    entries->items = more;
    *result = ta_uint(entries->count);
    return replace_accounts(self, job->cx, (accounts){all, 2});
}

static int close_accounts(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result)
{
    *result = ta_array(arguments.items, arguments.count);
    return replace_accounts(job->self, job->cx, (accounts){0});
}

static int crash(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result)
{
    (void)arguments;
    (void)result;
    return ta_crash(job->cx, "archive.crashed", "as asked");
}

static int echo(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result)
{
    (void)job;
    *result = arguments.count > 0 ? arguments.items[0] : ta_nil();
    return TA_OK;
}

struct summing {
    int64_t last;
    int64_t sum;
};

static int begin_sum(ta_spore_job *job)
{
    const ta_value *last = ta_find(&job->captures, "last");
    if (!last || last->kind != TA_INT)
        return ta_raise(job->cx, "sum.bad_capture", "it needs `last`");
    ((struct summing *)job->state)->last = last->as.integer;
    return TA_OK;
}

static int add_to_sum(ta_spore_job *job)
{
    struct summing *state = job->state;
    state->sum += *(const int64_t *)job->record;
    return *(const int64_t *)job->record == state->last ? TA_END : TA_OK;
}

static int emit_sum(ta_spore_job *job)
{
    return ta_spore_emit(job, ta_int(((struct summing *)job->state)->sum));
}

static int emit_number(ta_spore_job *job)
{
    return ta_spore_emit(job, ta_int(*(const int64_t *)job->record));
}

/* The records. */

TA_RECORDS(the_specimen, keeper, specimen)
{
    return *at == 0 ? &self->specimen : NULL;
}

TA_RECORDS(the_chain, keeper, chain)
{
    return *at == 0 ? self->links : NULL;
}

TA_RECORDS(numbers, keeper, int64_t, (ta_list(int64_t), bounds))
{
    *at += (*at + 1) % 10 == 0;
    self->number = (int64_t)*at + 1;
    self->visits++;
    return self->number <= bounds.items[0] ? &self->number : NULL;
}

TA_RECORDS(all_accounts, keeper, account)
{
    return *at < self->accounts->count ? &self->accounts->items[*at] : NULL;
}

static int keeper_on_specimen(keeper *self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore)
{
    return ta_spore_run(self, cx, out, spore, &self->options, the_specimen);
}

static int keeper_on_chain(keeper *self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore)
{
    return ta_spore_run(self, cx, out, spore, &self->options, the_chain);
}

static int keeper_on_numbers(keeper *self, ta_ctx *cx, ta_sink(ta_value) out, int64_t n,
                             ta_spore spore)
{
    static const ta_spore_native natives[] = {
        {"sum", sizeof(struct summing), begin_sum, add_to_sum, emit_sum},
        {.name = "each", .each = emit_number},
        {0}};
    ta_spore_options options = self->options;
    options.natives = natives;
    return ta_spore_run(self, cx, out, spore, &options, numbers, ta_list_of(int64_t, n));
}

static int keeper_on_accounts(keeper *self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore)
{
    static const ta_spore_function functions[] = {{"deposit", deposit},
                                                  {"close_accounts", close_accounts},
                                                  {"crash", crash},
                                                  {"echo", echo},
                                                  {0}};
    ta_spore_options options = self->options;
    options.functions = functions;
    return ta_spore_run(self, cx, out, spore, &options, all_accounts);
}

ta_ref(archive) archive_open(ta_ctx *cx, ta_spore_options options)
{
    return ta_spawn_with(cx, keeper, &(keeper){.options = options},
                         &(ta_spawn_options){.restart = TA_RESTART_ONE, .backoff_ms = 1});
}
