/*
 * A made-up recording of what a web shop does: sixteen kinds of event, with 103 keys among them.
 */
#ifndef RECORDING_H
#define RECORDING_H

#include <tellask/tellask.h>

/* `time` is in milliseconds from the start. */
#define EVENT(name, ...)                                                                   \
    TA_STRUCT(name, (uint32_t, number), (uint32_t, time), (ta_str, level), (ta_str, host), \
              (ta_str, user), (ta_str, trace_id), __VA_ARGS__)

EVENT(page_view, (ta_str, path), (ta_str, referrer), (ta_str, browser), (int32_t, load_ms),
      (int32_t, scroll_depth), (bool, is_cached));
EVENT(search, (ta_str, query), (int32_t, hits), (double, best_score), (ta_str, sort_order),
      (int32_t, page_number), (bool, has_typo));
EVENT(click, (ta_str, element), (int32_t, x), (int32_t, y), (ta_str, button), (ta_str, target_path),
      (bool, is_double));
EVENT(sign_in, (ta_str, provider), (ta_str, country), (ta_str, device_id), (int32_t, attempts),
      (bool, has_second_factor), (double, risk));
EVENT(cart_change, (ta_str, cart_id), (ta_str, product), (int32_t, quantity), (double, unit_price),
      (ta_str, currency), (bool, is_gift));
EVENT(checkout, (ta_str, order_id), (double, total), (int32_t, item_count), (ta_str, carrier),
      (ta_str, coupon), (double, tax));
EVENT(payment, (ta_str, payment_id), (ta_str, card_brand), (double, amount), (ta_str, outcome),
      (int32_t, gateway_ms), (bool, is_retried));
EVENT(shipment, (ta_str, parcel_id), (ta_str, warehouse), (double, weight), (double, latitude),
      (double, longitude), (int32_t, eta_days));
EVENT(review, (ta_str, comment), (int32_t, stars), (ta_str, language), (int32_t, helpful_votes),
      (bool, is_verified), (int32_t, photos));
EVENT(api_request, (ta_str, verb), (ta_str, route_path), (int32_t, status), (int32_t, bytes_in),
      (int32_t, bytes_out), (double, duration));
EVENT(db_query, (ta_str, table), (ta_str, operation), (int32_t, rows), (double, plan_cost),
      (int32_t, lock_wait_us), (bool, is_indexed));
EVENT(cache_access, (ta_str, entry_id), (ta_str, tier), (bool, is_hit), (int32_t, ttl),
      (int32_t, entry_bytes), (int32_t, evictions));
EVENT(job_run, (ta_str, job_id), (ta_str, queue), (ta_str, worker), (int32_t, waited_ms),
      (int32_t, ran_ms), (int32_t, priority));
EVENT(gc_pause, (ta_str, collector), (double, pause), (int32_t, heap_before), (int32_t, heap_after),
      (int32_t, promoted), (ta_str, trigger));
EVENT(deploy, (ta_str, commit_id), (ta_str, service), (ta_str, stage), (int32_t, replicas),
      (ta_str, strategy), (bool, is_rollback));
EVENT(failure, (ta_str, message), (ta_str, file_path), (int32_t, line), (ta_str, error_kind),
      (int32_t, repeats), (bool, is_handled));

TA_VARIANT(event, (page_view, page_view), (search, search), (click, click), (sign_in, sign_in),
           (cart_change, cart_change), (checkout, checkout), (payment, payment),
           (shipment, shipment), (review, review), (api_request, api_request), (db_query, db_query),
           (cache_access, cache_access), (job_run, job_run), (gc_pause, gc_pause), (deploy, deploy),
           (failure, failure));

#define recording_METHODS TA_STREAM(event, replay, (uint32_t, count))
TA_INTERFACE(recording);

/* It gives the same events each time. */
ta_ref(recording) open_recording(ta_ctx *cx);

#endif
