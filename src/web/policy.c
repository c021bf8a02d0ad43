/*
 * Builds a page's Content Security Policy, from the hashes of its inline code and the hosts that it
 * names.
 */
#include "web/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

/* The policy and the other headers must fit in a response's head. */
enum { MOST_POLICY_KIB = 59 };

static bool has_policy(const struct page *page)
{
    return page->job->recipe->is_production && *page->job->recipe->policy;
}

void tai_policy_allow_text(struct page *page, struct buffer *sources, const char *text,
                           bool is_attribute)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char spelled[2 * SHA256_DIGEST_LENGTH];
    if (!has_policy(page))
        return;
    if (!SHA256((const unsigned char *)text, strlen(text), digest))
        tai_web_job_fail(page->job, (struct place){0}, "OpenSSL has no SHA-256");
    EVP_EncodeBlock(spelled, digest, sizeof digest);
    if (is_attribute)
        tai_web_job_list(page->job, sources, "'unsafe-hashes'");
    tai_web_job_list(page->job, sources, tai_web_job_format(page->job, "'sha256-%s'", spelled));
}

/* Only the characters of a host name are copied, so a URL cannot inject directives. */
void tai_policy_allow_url(struct page *page, struct buffer *sources, const char *url)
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
        tai_web_job_list(page->job, sources,
                         tai_web_job_copy(page->job, (struct span){url, scheme + host}));
}

const char *tai_policy_of(struct page *page)
{
    struct web_job *job = page->job;
    struct buffer policy = {0};
    for (const char *in = has_policy(page) ? job->recipe->policy : ""; *in;) {
        const struct buffer *sources =
            tai_span_begins(span_of(in), "{scripts}")  ? &page->script_sources
            : tai_span_begins(span_of(in), "{styles}") ? &page->style_sources
                                                       : NULL;
        tai_web_job_put(job, &policy, in, !sources);
        for (size_t i = 0; sources && i < list_count(sources); i++) {
            job_add(job, &policy, i > 0 ? " " : "");
            job_add(job, &policy, list_items(sources)[i]);
        }
        in += sources ? strcspn(in, "}") + 1 : 1;
    }
    if (policy.size > MOST_POLICY_KIB * KIB && list_count(&page->imports) > 0)
        tai_web_job_fail(
            job, (struct place){list_items(&page->imports)[0], 0},
            "its policy would be over %d KiB; use fewer style attributes and handlers, "
            "or a policy with 'unsafe-inline' in the place of their hashes",
            MOST_POLICY_KIB);
    return tai_web_job_keep(job, &policy);
}
