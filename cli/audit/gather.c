/*
 * Runs concurrent requests with libcurl's multi interface.
 */
#include "gather.h"

#include "../cli.h"
#include "cookies.h"
#include "memory.h"

#include <math.h>

enum { CONNECT_MILLISECONDS = 5000, MAX_BODY_BYTES = 1 << 20 };

struct requester {
    CURL *request; /* NULL while it is idle */
    size_t body_bytes;
};

struct requesters {
    struct gathering *gathering;
    struct sample *sample;
    CURLM *multi;
    struct curl_slist *headers;
    struct requester *clients;
    size_t busy;
    size_t failures_in_a_row;
};

/* A password, a query or a path parameter such as ";jsessionid=" stays out of what is printed. */
static int check_url(struct gathering *gathering)
{
    CURLU *url = needed(curl_url());
    CURLUcode code = curl_url_set(url, CURLUPART_URL, gathering->url, 0);
    char *text = NULL;
    if (code == CURLUE_OK) {
        curl_url_set(url, CURLUPART_USER, NULL, 0);
        curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
        code = curl_url_get(url, CURLUPART_URL, &text, 0);
    }
    if (code == CURLUE_OK)
        gathering->shown_url = needed(strndup(text, strcspn(text, ";?#")));
    curl_free(text);
    curl_url_cleanup(url);
    return code == CURLUE_OK ? EXIT_DONE
                             : print_error(EXIT_USAGE, "bad URL: %s", curl_url_strerror(code));
}

static bool is_json(const char *data, size_t size)
{
    ta_codec *json = needed(ta_codec_open(&(ta_codec_options){.format = TA_JSON}));
    ta_value value;
    bool is_document = ta_decode(json, ta_value, ((ta_bytes){data, size}), &value) == TA_OK &&
                       (value.kind == TA_DICT || value.kind == TA_LIST);
    ta_codec_close(json);
    return is_document;
}

static struct curl_slist *list_headers(const struct gathering *gathering)
{
    /* Without this, a long body waits a second for servers that never send "100 Continue". */
    struct curl_slist *list = needed(curl_slist_append(NULL, "Expect:"));
    bool has_type = false;
    for (size_t i = 0; i < gathering->header_count; i++) {
        list = needed(curl_slist_append(list, gathering->headers[i]));
        has_type |= strncasecmp(gathering->headers[i], "Content-Type:", 13) == 0;
    }
    if (gathering->data && !has_type && is_json(gathering->data, gathering->data_size))
        list = needed(curl_slist_append(list, "Content-Type: application/json"));
    return list;
}

/* The cookie arrives before the body, so an overlong body is cut off. */
static size_t drop_body(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes;
    struct requester *client = context;
    client->body_bytes += size * count;
    return client->body_bytes > MAX_BODY_BYTES ? 0 : size * count;
}

/* If a CA folder is set as well as the file, libcurl parses the file for each connection. */
static void set_authorities(CURL *request, const char *file)
{
    char *system_file = NULL;
    curl_easy_getinfo(request, CURLINFO_CAINFO, &system_file);
    if (file)
        curl_easy_setopt(request, CURLOPT_CAINFO, file);
    if (file || system_file)
        curl_easy_setopt(request, CURLOPT_CAPATH, NULL);
}

static void start_request(struct requesters *requesters, struct requester *client)
{
    const struct gathering *gathering = requesters->gathering;
    CURL *request = needed(curl_easy_init());
    *client = (struct requester){.request = request};
    curl_easy_setopt(request, CURLOPT_PRIVATE, client);
    curl_easy_setopt(request, CURLOPT_URL, gathering->url);
    curl_easy_setopt(request, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(request, CURLOPT_PROXY, "");
    curl_easy_setopt(request, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(request, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(request, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    curl_easy_setopt(request, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MILLISECONDS);
    curl_easy_setopt(request, CURLOPT_TIMEOUT_MS, lround(gathering->timeout * 1000));
    curl_easy_setopt(request, CURLOPT_USERAGENT, "tellask/" TA_VERSION);
    curl_easy_setopt(request, CURLOPT_HTTPHEADER, requesters->headers);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, drop_body);
    curl_easy_setopt(request, CURLOPT_WRITEDATA, client);
    set_authorities(request, gathering->ca_file);
    if (gathering->data) {
        curl_easy_setopt(request, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)gathering->data_size);
        curl_easy_setopt(request, CURLOPT_POSTFIELDS, gathering->data);
    }
    if (curl_multi_add_handle(requesters->multi, request) != CURLM_OK)
        needed(NULL);
    requesters->busy++;
}

static void end_request(struct requesters *requesters, struct requester *client)
{
    curl_multi_remove_handle(requesters->multi, client->request);
    curl_easy_cleanup(client->request);
    client->request = NULL;
    requesters->busy--;
}

/* A server that has answered once may drop some concurrent requests, so those are retried. */
static int take_failure(struct requesters *requesters, CURL *request, CURLcode code)
{
    struct gathering *gathering = requesters->gathering;
    size_t gathered = requesters->sample->count;
    if (gathered > 0 && ++requesters->failures_in_a_row <= gathering->clients &&
        ++gathering->failures <= gathering->count)
        return EXIT_DONE;
    if (code == CURLE_SSL_CACERT_BADFILE)
        return print_error(EXIT_FAILED, "cannot read certificates from %s",
                           gathering->ca_file ? gathering->ca_file : "the system's list; use --ca");

    char advice[80] = "";
    if (gathered > 0)
        snprintf(advice, sizeof advice, ", after %zu ids; try fewer --clients", gathered);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        snprintf(advice, sizeof advice, "; check the host's name, or name its authority with --ca");
    long sent = 0;
    curl_easy_getinfo(request, CURLINFO_REQUEST_SIZE, &sent);
    return print_error(sent > 0 || gathered > 0 ? EXIT_UNKNOWN : EXIT_NOT_SENT, "%s %s: %s%s",
                       sent > 0 ? "no answer from" : "cannot reach", gathering->shown_url,
                       curl_easy_strerror(code), advice);
}

static int take_responses(struct requesters *requesters)
{
    int status = EXIT_DONE;
    int left;
    for (CURLMsg *done; !status && (done = curl_multi_info_read(requesters->multi, &left));) {
        void *context = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &context);
        struct requester *client = context;
        if (done->data.result == CURLE_OK || client->body_bytes > 0) {
            requesters->failures_in_a_row = 0;
            status = take_cookie(requesters->gathering, client->request, requesters->sample);
        } else {
            status = take_failure(requesters, client->request, done->data.result);
        }
        end_request(requesters, client);
    }
    return status;
}

static int drive(struct requesters *requesters)
{
    const struct gathering *gathering = requesters->gathering;
    const struct sample *sample = requesters->sample;
    int status = EXIT_DONE;
    while (status == EXIT_DONE && sample->count < gathering->count) {
        /* The first request is sent alone, so that a wrong URL or password costs only one. */
        size_t clients = sample->count > 0 ? gathering->clients : 1;
        for (size_t i = 0; i < clients && sample->count + requesters->busy < gathering->count; i++)
            if (!requesters->clients[i].request)
                start_request(requesters, &requesters->clients[i]);

        int running;
        CURLMcode code = curl_multi_poll(requesters->multi, NULL, 0, 1000, NULL);
        if (code == CURLM_OK)
            code = curl_multi_perform(requesters->multi, &running);
        status = code == CURLM_OK
                     ? take_responses(requesters)
                     : print_error(EXIT_FAILED, "cannot gather ids: %s", curl_multi_strerror(code));
    }
    return status;
}

int gather(struct gathering *gathering, struct sample *sample)
{
    int status = check_url(gathering);
    if (status != EXIT_DONE)
        return status;
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return print_error(EXIT_FAILED, "cannot start libcurl: %s", curl_easy_strerror(code));

    struct requesters requesters = {
        .gathering = gathering,
        .sample = sample,
        .multi = needed(curl_multi_init()),
        .headers = list_headers(gathering),
        .clients = allocate(gathering->clients, sizeof *requesters.clients),
    };
    curl_multi_setopt(requesters.multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    status = drive(&requesters);
    for (size_t i = 0; i < gathering->clients; i++)
        if (requesters.clients[i].request)
            end_request(&requesters, &requesters.clients[i]);
    free(requesters.clients);
    curl_slist_free_all(requesters.headers);
    curl_multi_cleanup(requesters.multi);
    curl_global_cleanup();
    return status;
}
