/*
 * The HTML report's plots, as figures of inline SVG. The page's style sheet colours them.
 */
#ifndef AUDIT_PLOTS_H
#define AUDIT_PLOTS_H

#include "audit.h"

#include <stdio.h>

void draw_plots(const struct audit *audit, FILE *out);

#endif
