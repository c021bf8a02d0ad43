#include "transport/tls_pipe.h"

#include "transport/closing_pipe.h"
#include "transport/layer.h"
#include "transport/tls_context.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <tellask/heap.h>

#define RECORD_BYTES (16 * KIB)

struct tls_pipe {
    struct layer layer;
    struct tls *tls;
    SSL *ssl;
    char *subject;
    bool has_ended;  /* the input of the pipe below */
    bool has_failed; /* OpenSSL must not be called again */
    bool is_shut;
};

static struct tls_pipe *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct tls_pipe, layer.pipe);
}

/* The BIO through which OpenSSL uses the pipe below. */

static int read_below(BIO *bio, char *bytes, int room)
{
    struct tls_pipe *self = BIO_get_data(bio);
    struct pipe *below = self->layer.below;
    struct error error;
    ptrdiff_t size = below->ops->read(below, bytes, (size_t)room, &error);
    BIO_clear_retry_flags(bio);
    if (size == PIPE_AGAIN)
        BIO_set_retry_read(bio);
    if (size == PIPE_FAILED)
        tai_layer_break(&self->layer, &error.view);
    self->has_ended |= size == 0;
    return size < 0 ? -1 : (int)size;
}

/* The buffer is bounded, since a peer can make us answer key updates without ever reading. */
static int write_below(BIO *bio, const char *bytes, int size)
{
    struct tls_pipe *self = BIO_get_data(bio);
    if (pipe_buffer_size(&self->layer.unwritten) > 4 * PIECE_BYTES)
        return -1;
    tai_layer_send(&self->layer, (struct span){bytes, (size_t)size}, false);
    return size;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)number;
    (void)pointer;
    const struct tls_pipe *self = BIO_get_data(bio);
    return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && self->has_ended);
}

BIO_METHOD *tai_tls_pipe_new_method(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tellask");
    if (method) {
        BIO_meth_set_read(method, read_below);
        BIO_meth_set_write(method, write_below);
        BIO_meth_set_ctrl(method, control);
    }
    return method;
}

/* The handshake, and failures. */

/* Whether the peer's alert says that our certificate, or our lack of one, is not accepted. */
static bool refuses_certificate(const struct tls_pipe *self, int alert)
{
    switch (alert) {
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_CERTIFICATE_REQUIRED:
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_ACCESS_DENIED:
        return true;
    case SSL_AD_HANDSHAKE_FAILURE: /* how TLS 1.2 reports a missing certificate */
    case SSL_AD_DECRYPT_ERROR:     /* a certificate's signature is wrong */
        return SSL_get0_peer_CA_list(self->ssl) != NULL;
    default:
        return false;
    }
}

/* A refusal of either side's certificate is TA_EDENIED: trying again would not help. */
static void fail(struct tls_pipe *self)
{
    long verify_result = SSL_get_verify_result(self->ssl);
    int alert = ERR_GET_REASON(ERR_peek_error()) - SSL_AD_REASON_OFFSET;
    struct error error;
    if (verify_result == X509_V_ERR_APPLICATION_VERIFICATION)
        tai_error_set(&error, TA_EDENIED, "TLS: the certificate is not the one that is pinned");
    else if (verify_result != X509_V_OK)
        tai_error_set(&error, TA_EDENIED, "TLS: the peer's certificate is not trusted: %s%s",
                      X509_verify_cert_error_string(verify_result),
                      SSL_is_server(self->ssl) ? "" : " (see the options ca and pin)");
    else if (ERR_peek_error() == 0)
        tai_error_set(&error, TA_ELOST, "TLS: the peer hung up");
    else
        tai_error_set(&error, refuses_certificate(self, alert) ? TA_EDENIED : TA_EPROTOCOL,
                      "TLS: %s", tai_tls_take_error());
    ERR_clear_error();
    if (self->layer.failure && error.view.code == TA_EDENIED) {
        tai_error_free(self->layer.failure);
        self->layer.failure = NULL;
    }
    self->has_failed = true;
    self->layer.has_input = true;
    tai_layer_break(&self->layer, &error.view);
}

/* Returns false if memory runs out. */
static bool copy_subject(struct tls_pipe *self)
{
    const X509 *certificate = SSL_get0_peer_certificate(self->ssl);
    if (!certificate)
        return true;
    BIO *text = BIO_new(BIO_s_mem());
    char *bytes = NULL;
    if (text &&
        X509_NAME_print_ex(text, X509_get_subject_name(certificate), 0, XN_FLAG_RFC2253) >= 0) {
        size_t size = (size_t)BIO_get_mem_data(text, &bytes);
        self->subject = tai_text_copy(bytes ? bytes : "", size);
    }
    BIO_free(text);
    return self->subject != NULL;
}

static void continue_handshake(struct layer *layer)
{
    struct tls_pipe *self = self_of(&layer->pipe);
    ERR_clear_error();
    int result = SSL_do_handshake(self->ssl);
    if (result != 1 && SSL_get_error(self->ssl, result) == SSL_ERROR_WANT_READ)
        return;
    layer->continue_handshake = NULL;
    layer->has_input = SSL_has_pending(self->ssl);
    if (result != 1 || !copy_subject(self))
        fail(self);
}

/* As a pipe. */

static ptrdiff_t read_tls(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct tls_pipe *self = self_of(pipe);
    struct layer *layer = &self->layer;
    size_t size = 0;
    int status = layer->continue_handshake ? SSL_ERROR_WANT_READ : SSL_ERROR_NONE;
    ERR_clear_error();
    while (!self->has_failed && status == SSL_ERROR_NONE && size < room &&
           (size == 0 || SSL_has_pending(self->ssl))) {
        size_t got = 0;
        if (!SSL_read_ex(self->ssl, (char *)bytes + size, room - size, &got))
            status = SSL_get_error(self->ssl, 0);
        if (status != SSL_ERROR_NONE && status != SSL_ERROR_WANT_READ &&
            status != SSL_ERROR_ZERO_RETURN)
            fail(self);
        size += got;
    }
    layer->has_input = self->has_failed || status == SSL_ERROR_ZERO_RETURN ||
                       (status == SSL_ERROR_NONE && SSL_has_pending(self->ssl));
    tai_layer_update(layer);
    if (size > 0)
        return (ptrdiff_t)size;
    if (self->has_failed)
        return tai_layer_failure(layer, error);
    return status == SSL_ERROR_ZERO_RETURN ? 0 : PIPE_AGAIN;
}

static ptrdiff_t write_tls(struct pipe *pipe, const struct span *spans, size_t count,
                           struct error *error)
{
    struct tls_pipe *self = self_of(pipe);
    uint8_t record[RECORD_BYTES];
    size_t taken = 0;
    ERR_clear_error();
    while (!self->layer.is_broken && !layer_is_congested(&self->layer)) {
        size_t size = tai_spans_gather(spans, count, taken, record, sizeof record);
        if (size == 0)
            break;
        if (SSL_write(self->ssl, record, (int)size) <= 0)
            fail(self);
        taken += size;
    }
    tai_layer_update(&self->layer);
    if (taken > 0)
        return (ptrdiff_t)taken;
    return tai_layer_stalled(&self->layer, false, error);
}

static void send_close_notify(struct tls_pipe *self)
{
    if (!self->is_shut && !self->layer.is_broken && !self->layer.continue_handshake &&
        self->layer.has_timer)
        SSL_shutdown(self->ssl);
    self->is_shut = true;
    ERR_clear_error();
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    send_close_notify(self_of(pipe));
    tai_layer_shut_down(layer_of(pipe));
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    tai_layer_peer(pipe, peer);
    peer->certificate = self_of(pipe)->subject;
}

/* After a failure it lingers, so that the peer gets the alert that says why. */
static void close_tls(struct pipe *pipe)
{
    struct tls_pipe *self = self_of(pipe);
    if (self->ssl)
        send_close_notify(self);
    self->layer.is_broken &= !self->has_failed;
    tai_layer_close(&self->layer, self->has_failed);
    SSL_free(self->ssl);
    tai_tls_release(self->tls);
    ta_free(self->subject);
    ta_free(self);
}

/* OpenSSL does not report its memory use, so these are estimates. */
static size_t memory_used(const struct pipe *pipe)
{
    const struct tls_pipe *self = container_of(pipe, struct tls_pipe, layer.pipe);
    size_t own = self->layer.continue_handshake ? 64 * KIB
                 : SSL_has_pending(self->ssl)   ? 20 * KIB + RECORD_BYTES
                                                : 20 * KIB;
    return own + tai_layer_memory(&self->layer);
}

/* Opening. */

static bool expect_host(struct tls_pipe *self, const char *host)
{
    X509_VERIFY_PARAM *checks = SSL_get0_param(self->ssl);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    SSL_set_connect_state(self->ssl);
    return X509_VERIFY_PARAM_set1_ip_asc(checks, host) ||
           (SSL_set_tlsext_host_name(self->ssl, host) && SSL_set1_host(self->ssl, host));
}

static bool begin(struct tls_pipe *self, const char *host)
{
    self->ssl = SSL_new(self->tls->context);
    BIO *bio = self->ssl ? BIO_new(self->tls->method) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, self);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->ssl, bio, bio);
    SSL_set_accept_state(self->ssl);
    return !host || expect_host(self, *host ? host : "localhost");
}

struct pipe *tai_tls_pipe(ta_ctx *cx, struct pipe *below, struct tls *tls, const char *host)
{
    static const struct pipe_ops ops = {.read = read_tls,
                                        .write = write_tls,
                                        .want = tai_layer_want,
                                        .connected = tai_layer_connected,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .has_hung_up = tai_layer_has_hung_up,
                                        .is_sending = tai_layer_is_sending,
                                        .close = close_tls,
                                        .move = tai_layer_move,
                                        .memory = memory_used};
    struct tls_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, cx, below)) {
        ta_free(self);
        below->ops->close(below);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    self->layer.continue_handshake = continue_handshake;
    tai_tls_retain(self->tls = tls);
    if (!begin(self, host)) {
        close_tls(&self->layer.pipe);
        return NULL;
    }
    if (host)
        continue_handshake(&self->layer);
    return &self->layer.pipe;
}
