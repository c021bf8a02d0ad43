#include "cluster/credentials.h"

#include "base/text.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdio.h>

#define MAX_FILE_BYTES (16 * KIB)

/* An NKey is its kind, its bytes and a checksum, in base 32. Its first letters spell the kind. */
enum { SEED_LETTERS = 58, CHECKED_SEED_BYTES = 2 + SEED_BYTES, KIND_USER = ('U' - 'A') << 3 };

static const char base32[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static uint16_t crc16(const uint8_t *bytes, size_t size)
{
    unsigned crc = 0;
    for (size_t i = 0; i < size; i++) {
        crc ^= (unsigned)bytes[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
    }
    return (uint16_t)crc;
}

static bool is_seed(const char *line)
{
    return line[0] == 'S' && strspn(line, base32) == SEED_LETTERS && !line[SEED_LETTERS];
}

static int read_seed(struct credentials *credentials, const char *line, struct error *error)
{
    uint8_t bytes[CHECKED_SEED_BYTES + 3] = {0};
    for (size_t bit = 0; bit < (size_t)SEED_LETTERS * 5; bit++) {
        unsigned letter = (unsigned)(strchr(base32, line[bit / 5]) - base32);
        bytes[bit / 8] |= (uint8_t)((letter >> (4 - bit % 5) & 1) << (7 - bit % 8));
    }
    bool is_whole = crc16(bytes, CHECKED_SEED_BYTES) ==
                    (bytes[CHECKED_SEED_BYTES] | bytes[CHECKED_SEED_BYTES + 1] << 8);
    memcpy(credentials->seed, bytes + 2, SEED_BYTES);
    OPENSSL_cleanse(bytes, sizeof bytes);
    if (!is_whole)
        return tai_error_set(error, TA_EINVAL, "the NKey seed is damaged: its checksum is wrong");
    if (line[1] != 'U')
        return tai_error_set(error, TA_EINVAL,
                             "the NKey seed is not a user's, which begins with SU");
    credentials->has_seed = true;
    return TA_OK;
}

static void split_login(struct credentials *credentials, char *login)
{
    char *colon = strchr(login, ':');
    if (!colon) {
        credentials->token = login;
        return;
    }
    *colon = '\0';
    credentials->user = login;
    credentials->password = colon + 1;
}

static char *keep_text(struct credentials *credentials, struct span text)
{
    char *copy = buffer_extend(&credentials->memory, text.size + 1);
    if (copy && text.size > 0)
        memcpy(copy, text.bytes, text.size);
    if (copy)
        copy[text.size] = '\0';
    return copy;
}

/*
 * Parses a .creds file. The JWT and the seed are recognized by their form, and all else is ignored.
 */
static int read_decorated(struct credentials *credentials, char *text, struct error *error)
{
    char *rest;
    for (char *word = strtok_r(text, " \t\r\n", &rest); word;
         word = strtok_r(NULL, " \t\r\n", &rest)) {
        if (strncmp(word, "eyJ", 3) == 0)
            credentials->jwt = word;
        else if (is_seed(word) && read_seed(credentials, word, error) != TA_OK)
            return TA_EINVAL;
    }
    return credentials->has_seed ? TA_OK : tai_error_set(error, TA_EINVAL, "it holds no NKey seed");
}

int tai_credentials_read(struct credentials *credentials, struct span text, struct error *error)
{
    text = span_from(text, tai_span_begins(text, "\xef\xbb\xbf") ? 3 : 0);
    if (tai_utf8_valid_prefix(text.bytes, text.size) < text.size ||
        (text.size > 0 && memchr(text.bytes, 0, text.size)))
        return tai_error_set(error, TA_EINVAL,
                             "it is not text in UTF-8; if it is UTF-16, save it anew");
    char *copy = keep_text(credentials, text);
    if (!copy)
        return tai_error_no_memory(error);
    if (strstr(copy, "---BEGIN"))
        return read_decorated(credentials, copy, error);

    char *line = copy + strspn(copy, " \t\r\n");
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line)
        return tai_error_set(error, TA_EINVAL, "it is empty");

    /* Text that looks like a seed, even a damaged one, must never be sent as a token. */
    if (strncmp(line, "SU", 2) == 0 && strspn(line, base32) >= SEED_LETTERS / 2)
        line[strcspn(line, " \t")] = '\0';
    if (is_seed(line))
        return read_seed(credentials, line, error);
    if (strncmp(line, "SU", 2) == 0 && strspn(line, base32) >= SEED_LETTERS / 2)
        return tai_error_set(error, TA_EINVAL, "the NKey seed is damaged: it needs %d letters",
                             SEED_LETTERS);
    split_login(credentials, line);
    return TA_OK;
}

static int read_file(struct credentials *credentials, const char *name, struct error *error)
{
    char text[MAX_FILE_BYTES + 1];
    FILE *file = fopen(name, "rbe");
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    int status = !file || ferror(file) ? tai_error_set(error, TA_EINVAL, "%s", strerror(errno))
                 : size > MAX_FILE_BYTES
                     ? tai_error_set(error, TA_EINVAL, "it is over 16 KiB")
                     : tai_credentials_read(credentials, (struct span){text, size}, error);
    if (file)
        fclose(file);
    OPENSSL_cleanse(text, size);

    /* The name may be the secret itself, given by mistake, so it is not shown. */
    if (!file && (!strchr(name, '/') || strchr(name, ':')))
        return tai_error_prefix(error, "cannot open the file that creds= names");
    return status == TA_OK ? TA_OK : tai_error_prefix(error, "cannot use creds=%.200s", name);
}

int tai_credentials_load(struct credentials *credentials, const struct url *url,
                         struct error *error)
{
    const char *file = tai_url_setting(url, "creds", 0);
    if (file)
        return read_file(credentials, file, error);
    if (!url->login)
        return TA_OK;
    char *login = keep_text(credentials, span_of(url->login));
    if (!login)
        return tai_error_no_memory(error);
    split_login(credentials, login);
    const char *parts[] = {login, credentials->password};
    for (size_t i = 0; i < count_of(parts) && parts[i]; i++)
        if (tai_url_unescape((char *)parts[i]) ||
            tai_utf8_valid_prefix(parts[i], strlen(parts[i])) < strlen(parts[i]))
            return tai_error_set(error, TA_EINVAL, "the login is not text in UTF-8");
    return TA_OK;
}

static void write_nkey(char *out, uint8_t bytes[1 + SEED_BYTES + 2])
{
    uint16_t crc = crc16(bytes, 1 + SEED_BYTES);
    bytes[1 + SEED_BYTES] = (uint8_t)crc;
    bytes[2 + SEED_BYTES] = (uint8_t)(crc >> 8);
    for (size_t i = 0; i < NKEY_LETTERS; i++) {
        unsigned letter = 0;
        for (size_t bit = 5 * i; bit < 5 * i + 5; bit++)
            letter = letter << 1 | ((unsigned)bytes[bit / 8] >> (7 - bit % 8) & 1);
        out[i] = base32[letter];
    }
    out[NKEY_LETTERS] = '\0';
}

/* Writes base64url, without padding. */
static void write_signature(char *out, const uint8_t *signature, size_t size)
{
    EVP_EncodeBlock((uint8_t *)out, signature, (int)size);
    out[SIGNATURE_LETTERS] = '\0';
    for (char *odd; (odd = strpbrk(out, "+/"));)
        *odd = *odd == '+' ? '-' : '_';
}

int tai_credentials_sign(const struct credentials *credentials, const char *nonce,
                         struct proof *proof, struct error *error)
{
    /* A server must not get our key's signature on a document of its choice. */
    if (*nonce == '{' || strchr(nonce, '.'))
        return tai_error_set(error, TA_EDENIED, "it asks for a signature on more than a nonce");
    uint8_t public[1 + SEED_BYTES + 2] = {KIND_USER};
    uint8_t signature[2 * SEED_BYTES];
    size_t sizes[] = {SEED_BYTES, sizeof signature};
    EVP_PKEY *key =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, credentials->seed, SEED_BYTES);
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool is_signed =
        key && signer && EVP_PKEY_get_raw_public_key(key, public + 1, &sizes[0]) == 1 &&
        EVP_DigestSignInit(signer, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestSign(signer, signature, &sizes[1], (const uint8_t *)nonce, strlen(nonce)) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    ERR_clear_error();
    if (!is_signed)
        return tai_error_set(error, TA_ESYSTEM, "cannot sign with the NKey");
    write_nkey(proof->nkey, public);
    write_signature(proof->signature, signature, sizeof signature);
    return TA_OK;
}

void tai_credentials_free(struct credentials *credentials)
{
    if (credentials->memory.bytes)
        OPENSSL_cleanse(credentials->memory.bytes, credentials->memory.size);
    tai_buffer_free(&credentials->memory);
    OPENSSL_cleanse(credentials, sizeof *credentials);
}
