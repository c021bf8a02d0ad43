/*
 * Builds a page's Content Security Policy, from the hashes of its inline code and the hosts that it
 * names.
 */
#include "web/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

/* The policy and the other headers must fit in a response's head. */
enum { MAX_POLICY_KIB = 59 };

static bool has_policy(const struct html_page *page)
{
    return page->build->config->is_production && *page->build->config->policy;
}

void tai_policy_allow_text(struct html_page *page, struct buffer *sources, const char *text,
                           bool is_attribute)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char spelled[2 * SHA256_DIGEST_LENGTH];
    if (!has_policy(page))
        return;
    if (!SHA256((const unsigned char *)text, strlen(text), digest))
        tai_build_fail(page->build, (struct source_location){0}, "OpenSSL has no SHA-256");
    EVP_EncodeBlock(spelled, digest, sizeof digest);
    if (is_attribute)
        tai_build_add_unique(page->build, sources, "'unsafe-hashes'");
    tai_build_add_unique(page->build, sources,
                         tai_build_format(page->build, "'sha256-%s'", spelled));
}

/* Only the characters of a host name are copied, so a URL cannot inject directives. */
void tai_policy_allow_url(struct html_page *page, struct buffer *sources, const char *url)
{
    struct span text = span_of(url += strspn(url, " \t\n"));
    size_t scheme = tai_span_begins(text, "https://")  ? 8
                    : tai_span_begins(text, "http://") ? 7
                                                       : 0;
    if (!has_policy(page) || (!scheme && !tai_span_begins(text, "//")))
        return;
    url += scheme ? 0 : 2;
    size_t host =
        strspn(url + scheme, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.:");
    if (host > 0)
        tai_build_add_unique(page->build, sources,
                             tai_build_copy(page->build, (struct span){url, scheme + host}));
}

const char *tai_policy_of(struct html_page *page)
{
    struct build *build = page->build;
    struct buffer policy = {0};
    for (const char *in = has_policy(page) ? build->config->policy : ""; *in;) {
        const struct buffer *sources =
            tai_span_begins(span_of(in), "{scripts}")  ? &page->script_sources
            : tai_span_begins(span_of(in), "{styles}") ? &page->style_sources
                                                       : NULL;
        tai_build_put(build, &policy, in, !sources);
        for (size_t i = 0; sources && i < string_count(sources); i++) {
            build_add(build, &policy, i > 0 ? " " : "");
            build_add(build, &policy, string_items(sources)[i]);
        }
        in += sources ? strcspn(in, "}") + 1 : 1;
    }
    if (policy.size > MAX_POLICY_KIB * KIB && string_count(&page->imports) > 0)
        tai_build_fail(build, (struct source_location){string_items(&page->imports)[0], 0},
                       "its policy would be over %d KiB; use fewer style attributes and handlers, "
                       "or a policy with 'unsafe-inline' in the place of their hashes",
                       MAX_POLICY_KIB);
    return tai_build_keep(build, &policy);
}
