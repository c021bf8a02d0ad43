/*
 * Certificates: loading them, and loading them again when their files change.
 */
#include "transport/tls_context.h"

#include "base/text.h"

#include <openssl/err.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { WATCH_MS = 1000 };

const char *tai_tls_reason(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason is known";
}

static int cannot_use(const char *option, const char *file, struct error *error)
{
    return tai_error_set(error, TA_EINVAL, "cannot use %s=%.200s: %s", option, file,
                         tai_tls_reason());
}

/* Otherwise OpenSSL would ask at the terminal. */
static int have_no_password(char *room, int size, int is_writing, void *user)
{
    (void)room;
    (void)size;
    (void)is_writing;
    (void)user;
    return -1;
}

static int load_identity(SSL_CTX *context, const struct url *url, bool is_server,
                         struct error *error)
{
    const char *certificate = tai_url_setting(url, "cert", 0);
    const char *key = tai_url_setting(url, "key", 0);
    if (!certificate)
        return is_server || key ? tai_error_set(error, TA_EINVAL,
                                                "it needs ?cert=FILE, and &key=FILE unless the "
                                                "key is in the same file")
                                : TA_OK;
    SSL_CTX_set_default_passwd_cb(context, have_no_password);
    if (!SSL_CTX_use_certificate_chain_file(context, certificate))
        return cannot_use("cert", certificate, error);
    if (!SSL_CTX_use_PrivateKey_file(context, key ? key : certificate, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return cannot_use("key", key ? key : certificate, error);
    return TA_OK;
}

static int check_pin(X509_STORE_CTX *store, void *owner)
{
    const struct tls *tls = owner;
    struct secret digest;
    if (X509_digest(X509_STORE_CTX_get0_cert(store), EVP_sha256(), digest.bytes, NULL) &&
        secret_equal(&tls->pin, &digest))
        return 1;
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
}

static int load_pin(struct tls *tls, const char *pin, struct error *error)
{
    char digits[SECRET_DIGITS + 1];
    size_t size = 0;
    for (; *pin && size < sizeof digits; pin++)
        if (*pin != ':')
            digits[size++] = (char)(*pin >= 'A' && *pin <= 'F' ? *pin + ('a' - 'A') : *pin);
    if (!secret_read(&tls->pin, (struct span){digits, size}))
        return tai_error_set(error, TA_EINVAL,
                             "a pin is the certificate's SHA-256, as 64 hexadecimal digits");
    tls->has_pin = true;
    SSL_CTX_set_cert_verify_callback(tls->context, check_pin, tls);
    return TA_OK;
}

/* A resumed session skips the check of the client's certificate, which may have expired since. */
static void forbid_resumption(SSL_CTX *context)
{
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
}

static int load_trust(struct tls *tls, const struct url *url, bool is_server, struct error *error)
{
    const char *authority = tai_url_setting(url, "ca", 0);
    const char *pin = tai_url_setting(url, "pin", 0);
    const char *need = tai_url_setting(url, "client_cert", 0);
    if (authority ? pin != NULL : need != NULL)
        return tai_error_set(error, TA_EINVAL,
                             pin ? "give ca or pin, not both" : "client_cert needs ca=FILE");
    bool insists = !need || strcmp(need, "required") == 0;
    if (authority || !is_server)
        SSL_CTX_set_verify(tls->context,
                           SSL_VERIFY_PEER | (insists ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0), NULL);
    if (pin)
        return load_pin(tls, pin, error);
    if (authority && !SSL_CTX_load_verify_file(tls->context, authority))
        return cannot_use("ca", authority, error);
    if (authority && is_server) {
        SSL_CTX_set_client_CA_list(tls->context, SSL_load_client_CA_file(authority));
        forbid_resumption(tls->context);
    }
    if (!authority && !is_server)
        SSL_CTX_set_default_verify_paths(tls->context);
    ERR_clear_error();
    return TA_OK;
}

/* A protocol over it finds a cut-off message by itself, so a bare end of input is only that. */
static bool configure(SSL_CTX *context)
{
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
           SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") &&
           SSL_CTX_set_session_id_context(context, (const uint8_t *)"tellask", 7);
}

struct tls *tai_tls_open(const struct url *url, bool is_server, struct error *error)
{
    struct tls *tls = tai_alloc_zeroed(sizeof *tls);
    if (!tls) {
        tai_error_no_memory(error);
        return NULL;
    }
    ERR_clear_error();
    tls->users = 1;
    tls->method = tai_tls_method();
    tls->context = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    if (!tls->method || !tls->context || !configure(tls->context))
        tai_error_set(error, TA_ESYSTEM, "cannot set up TLS: %s", tai_tls_reason());
    else if (load_identity(tls->context, url, is_server, error) == TA_OK &&
             load_trust(tls, url, is_server, error) == TA_OK)
        return tls;
    tai_tls_release(tls);
    return NULL;
}

void tai_tls_retain(struct tls *tls)
{
    if (tls)
        tls->users++;
}

void tai_tls_release(struct tls *tls)
{
    if (!tls || --tls->users > 0)
        return;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->method);
    ta_free(tls);
}

/* Watching. */

struct tls_watch {
    struct pool_job job;
    ta_ctx *cx; /* NULL once it is not wanted */
    struct url url;
    struct tls *current;
    struct timer timer;
    bool is_out;

    /* The job's. */
    uint64_t digest;
    struct tls *fresh;
    struct error error;
};

static uint64_t digest_files(const struct url *url)
{
    static const char *const options[] = {"cert", "key", "ca"};
    uint64_t digest = 0;
    for (size_t i = 0; i < count_of(options); i++) {
        const char *name = tai_url_setting(url, options[i], 0);
        FILE *file = name ? fopen(name, "rbe") : NULL;
        uint64_t words[512] = {0};
        for (size_t size = 0; file && size < 16 * MIB && fread(words, 1, sizeof words, file) > 0;) {
            for (size_t k = 0; k < count_of(words); words[k++] = 0)
                digest = (uintptr_t)table_secret_key(words[k], digest);
            size += sizeof words;
        }
        if (file)
            fclose(file);
    }
    return digest;
}

static void reload(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    uint64_t digest = digest_files(&watch->url);
    watch->error.view.code = TA_OK;
    if (digest != watch->digest)
        watch->fresh = tai_tls_open(&watch->url, true, &watch->error);
    watch->digest = digest;
}

static void free_watch(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    tai_tls_release(watch->current);
    tai_tls_release(watch->fresh);
    tai_url_free(&watch->url);
    ta_free(watch);
}

static void on_due(ta_ctx *cx, struct timer *timer)
{
    struct tls_watch *watch = container_of(timer, struct tls_watch, timer);
    struct error ignored;
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, WATCH_MS), on_due);
    watch->is_out = watch->is_out || cx->host->submit(cx->host, &watch->job, &ignored) == TA_OK;
}

static void on_reloaded(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    watch->is_out = false;
    if (!watch->cx) {
        free_watch(job);
    } else if (watch->fresh) {
        tai_tls_release(watch->current);
        watch->current = watch->fresh;
        watch->fresh = NULL;
    } else if (watch->error.view.code != TA_OK) {
        ta_log(watch->cx, "%s; the certificate before it stays in use", watch->error.view.message);
    }
}

struct tls_watch *tai_tls_watch(ta_ctx *cx, const struct url *url)
{
    struct tls_watch *watch = tai_alloc_zeroed(sizeof *watch);
    if (!watch || !tai_timers_reserve(&cx->timers)) {
        ta_free(watch);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    watch->job = (struct pool_job){.run = reload, .done = on_reloaded, .abandon = free_watch};
    watch->cx = cx;
    watch->digest = digest_files(url);
    watch->timer.is_weak = true;
    tai_timers_set(&cx->timers, &watch->timer, tai_loop_later(cx, WATCH_MS), on_due);
    if (tai_url_parse(&watch->url, span_of(url->text), URL_TO_LISTEN, &cx->error) == TA_OK &&
        (watch->current = tai_tls_open(url, true, &cx->error)))
        return watch;
    tai_tls_unwatch(watch);
    return NULL;
}

struct tls *tai_tls_current(const struct tls_watch *watch)
{
    return watch ? watch->current : NULL;
}

void tai_tls_unwatch(struct tls_watch *watch)
{
    if (!watch)
        return;
    tai_timers_clear(&watch->cx->timers, &watch->timer);
    tai_timers_unreserve(&watch->cx->timers);
    watch->cx = NULL;
    if (!watch->is_out)
        free_watch(&watch->job);
}
