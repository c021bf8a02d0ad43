/*
 * A stored state as an old program declares it. It must have each kind of container that can be
 * stored, because the tests and the fuzz target of unknown fields both rely on that.
 */
#ifndef TESTS_CODEC_OLD_STATE_H
#define TESTS_CODEC_OLD_STATE_H

#include <tellask/tellask.h>

TA_STRUCT(record, (int32_t, id), (int32_t, n, TA_DEFAULT(1), TA_ALIAS("count")));
TA_STRUCT(cell, (int32_t, n), TA_ALIAS("box"));
TA_ENUM(mood, calm, glad, TA_TOLERANT);
TA_VARIANT(either, (record, wide), (cell, narrow), TA_TOLERANT);
TA_MAP(record_by_name, ta_str, record);
TA_MAP(cell_by_cell, cell, cell);
TA_SET(cell_set, cell);
TA_ARRAY(two_cells, cell, 2);
TA_STRUCT(bag, (cell_set, cells), (ta_value, any));
TA_STRUCT(old_state, (ta_optional(record), maybe), (either, choice), (mood, feeling),
          (record_by_name, named), (cell_by_cell, keyed), (two_cells, both),
          (ta_list(record), records), (ta_list(bag), bags), (ta_list(old_state), inner));

#endif
