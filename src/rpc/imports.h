/*
 * Imports: the peer's references that we hold. references.h has the rules.
 */
#ifndef RPC_IMPORTS_H
#define RPC_IMPORTS_H

#include "rpc/endpoint.h"

/* Counts one more arrival of the number, and pins its import. Returns false if there is no room. */
bool tai_import_pin(struct endpoint *endpoint, uint32_t number);

void tai_import_unpin(struct import *import);

/* Releases the import to the peer, even if it is still in use. It must not be pinned. */
void tai_import_release(struct import *import);

/* Returns NULL unless the handle is an import of this endpoint. */
struct import *tai_import_of_handle(struct endpoint *endpoint, ta_handle handle);
void tai_imports_free(struct endpoint *endpoint);

/*
 * Lets the asks in flight outlast their reference, as those to an import do: their cancels and
 * credit then go through the endpoint's proxy. Returns false if memory runs out.
 */
bool tai_imports_adopt_asks(struct endpoint *endpoint);

#endif
