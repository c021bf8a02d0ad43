/*
 * Parses Set-Cookie headers, and chooses the session's cookie.
 */
#include "cookies.h"

#include "../cli.h"
#include "memory.h"

enum { MAX_COOKIES = 64 };

struct cookie {
    char *name;
    char *value;
};

struct jar {
    struct cookie cookies[MAX_COOKIES];
    size_t count;
};

static char *copy_trimmed(const char *start, const char *end)
{
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return needed(strndup(start, (size_t)(end - start)));
}

static void free_cookie(struct cookie cookie)
{
    free(cookie.name);
    free(cookie.value);
}

static struct cookie *find_cookie(struct jar *jar, const char *name)
{
    for (size_t i = 0; i < jar->count; i++)
        if (strcmp(jar->cookies[i].name, name) == 0)
            return &jar->cookies[i];
    return NULL;
}

/* As in a browser, the last cookie of a name wins. An empty value deletes the cookie. */
static void put_in_jar(struct jar *jar, const char *header)
{
    const char *end = header + strcspn(header, ";");
    const char *equals = memchr(header, '=', (size_t)(end - header));
    if (!equals)
        return;
    struct cookie cookie = {copy_trimmed(header, equals), copy_trimmed(equals + 1, end)};
    struct cookie *earlier = find_cookie(jar, cookie.name);
    if (!*cookie.value || strcmp(cookie.value, "\"\"") == 0 ||
        (!earlier && jar->count == MAX_COOKIES)) {
        free_cookie(cookie);
    } else if (earlier) {
        free_cookie(*earlier);
        *earlier = cookie;
    } else {
        jar->cookies[jar->count++] = cookie;
    }
}

static bool names_session(const char *name)
{
    size_t size = strlen(name);
    return strcasestr(name, "sess") || (size >= 3 && strcasecmp(name + size - 3, "sid") == 0);
}

/* The only cookie, or the only one that is named like a session's. */
static struct cookie *choose_cookie(struct jar *jar)
{
    struct cookie *chosen = NULL;
    for (size_t i = 0; i < jar->count; i++) {
        if (jar->count > 1 && !names_session(jar->cookies[i].name))
            continue;
        if (chosen)
            return NULL;
        chosen = &jar->cookies[i];
    }
    return chosen;
}

static int explain_absence(const struct gathering *gathering, CURL *response, const struct jar *jar,
                           size_t gathered)
{
    char names[400] = "";
    for (size_t i = 0, size = 0; i < jar->count && size < sizeof names; i++)
        size += (size_t)snprintf(names + size, sizeof names - size, "%s%.60s", i ? ", " : "",
                                 jar->cookies[i].name);
    long status = 0;
    curl_easy_getinfo(response, CURLINFO_RESPONSE_CODE, &status);

    const char *url = gathering->shown_url;
    if (gathered > 0)
        return print_error(EXIT_FAILED, "%s answered %ld without the cookie %s, after %zu ids", url,
                           status, gathering->cookie, gathered);
    if (jar->count == 0)
        return print_error(EXIT_FAILED, "%s answered %ld and set no cookie; %s", url, status,
                           status / 100 == 3
                               ? "redirects are not followed, so give the URL that it leads to"
                               : "give the URL, and any --data, that starts a session");
    if (gathering->cookie)
        return print_error(EXIT_FAILED, "%s answered %ld without the cookie %s; it set %s", url,
                           status, gathering->cookie, names);
    return print_error(EXIT_USAGE, "%s sets several cookies (%s); choose one with --cookie NAME",
                       url, names);
}

int take_cookie(struct gathering *gathering, CURL *response, struct sample *sample)
{
    struct jar jar = {0};
    struct curl_header *header;
    for (size_t i = 0; !curl_easy_header(response, "Set-Cookie", i, CURLH_HEADER, -1, &header); i++)
        put_in_jar(&jar, header->value);

    const struct cookie *cookie =
        gathering->cookie ? find_cookie(&jar, gathering->cookie) : choose_cookie(&jar);
    int status = EXIT_DONE;
    if (!cookie)
        status = explain_absence(gathering, response, &jar, sample->count);
    else if (!sample_add(sample, cookie->value, strlen(cookie->value)))
        status = print_error(EXIT_FAILED, "%s: cookie %s: %s", gathering->shown_url, cookie->name,
                             sample->problem);
    else if (!gathering->cookie)
        gathering->cookie = needed(strdup(cookie->name));
    for (size_t i = 0; i < jar.count; i++)
        free_cookie(jar.cookies[i]);
    return status;
}
