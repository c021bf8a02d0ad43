/*
 * tai_tls_open: builds a TLS context from a URL's options cert, key, ca, pin and client_cert.
 */
#include "transport/tls_context.h"
#include "transport/tls_pipe.h"
#include "transport/url.h"

#include <openssl/err.h>

static int cannot_use(const char *option, const char *file, struct error *error)
{
    return tai_error_set(error, TA_EINVAL, "cannot use %s=%.200s: %s", option, file,
                         tai_tls_take_error());
}

/* Without this callback, OpenSSL would ask for a key's password at the terminal. */
static int refuse_password(char *room, int size, int is_writing, void *user)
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
    SSL_CTX_set_default_passwd_cb(context, refuse_password);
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
    const char *client_cert = tai_url_setting(url, "client_cert", 0);
    if (authority ? pin != NULL : client_cert != NULL)
        return tai_error_set(error, TA_EINVAL,
                             pin ? "give ca or pin, not both" : "client_cert needs ca=FILE");
    bool is_required = !client_cert || strcmp(client_cert, "required") == 0;
    if (authority || !is_server)
        SSL_CTX_set_verify(tls->context,
                           SSL_VERIFY_PEER | (is_required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                           NULL);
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

/* The protocol above detects a truncated message, so an end without close_notify is no error. */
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
    tls->reference_count = 1;
    tls->method = tai_tls_pipe_new_method();
    tls->context = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    if (!tls->method || !tls->context || !configure(tls->context))
        tai_error_set(error, TA_ESYSTEM, "cannot set up TLS: %s", tai_tls_take_error());
    else if (load_identity(tls->context, url, is_server, error) == TA_OK &&
             load_trust(tls, url, is_server, error) == TA_OK)
        return tls;
    tai_tls_release(tls);
    return NULL;
}
