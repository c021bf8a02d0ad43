#include "server/http/service.h"

#include "server/http/response.h"

void tai_service_begin(struct http_connection *http, const struct http_service *service,
                       size_t max_body)
{
    struct http_reader *request = &http->request;
    http->exchange.service = service;
    tai_http_connection_set_state(http, HTTP_READING_BODY);
    if (!tai_http_allow_body(request, max_body, http->exchange.listener->url.compresses))
        tai_service_reject(http, request->fault, request->problem);
    else if (http_field(request, FIELD_EXPECT).bytes && !request->is_complete && !request->is_old)
        tai_layer_send(&http->io, span_of("HTTP/1.1 100 Continue\r\n\r\n"), false);
}

void tai_service_reject(struct http_connection *http, unsigned status, const char *problem)
{
    struct http_exchange *exchange = &http->exchange;
    if (exchange->service && exchange->service->abandon)
        exchange->service->abandon(http);
    exchange->service = NULL;
    http->request.is_complete = false;
    tai_response_refuse(http, status, "%s", problem);
}
