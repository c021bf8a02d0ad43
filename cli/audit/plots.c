/*
 * Draws the plots.
 *
 * - No plot reveals an id.
 */
#include "plots.h"

#include <math.h>

/* The area inside the axes, and the margins around it. */
enum { WIDTH = 380, HEIGHT = 180, LEFT = 62, TOP = 10, RIGHT = 22, BOTTOM = 42, MAX_DOTS = 2000 };

struct plot {
    const char *title;
    const char *caption;
    const char *across;
    const char *up;
    size_t count; /* the horizontal axis runs from 1 to this */
    double low;
    double high;
};

/* Returns the x coordinate of the middle of this number's slot. */
static double x_of(const struct plot *plot, size_t number)
{
    return LEFT + WIDTH * ((double)number - 0.5) / (double)plot->count;
}

static double y_of(const struct plot *plot, double value)
{
    return TOP + HEIGHT * (plot->high - value) / (plot->high - plot->low);
}

static void open_plot(const struct plot *plot, FILE *out)
{
    fprintf(out, "<figure><h3>%s</h3><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
            plot->title, LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM, plot->title);
    for (int step = 0; step <= 2; step++) {
        double value = plot->low + (plot->high - plot->low) * step / 2;
        double y = y_of(plot, value);
        fprintf(out, "<path class=\"grid\" d=\"M%d %.1fh%d\"/>", LEFT, y, WIDTH);
        fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.7g</text>", LEFT - 6, y + 4,
                value);
    }
    for (size_t step = 0, last = 0; step <= 4; step++) {
        size_t number = step > 0 ? plot->count * step / 4 : 1;
        if (number <= last)
            continue;
        fprintf(out, "<text x=\"%.1f\" y=\"%d\">%zu</text>", x_of(plot, number), TOP + HEIGHT + 17,
                number);
        last = number;
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\">%s</text>", LEFT + WIDTH / 2, TOP + HEIGHT + 36,
            plot->across);
    fprintf(out, "<text transform=\"translate(12 %d) rotate(-90)\">%s</text>\n", TOP + HEIGHT / 2,
            plot->up);
}

static void close_plot(const struct plot *plot, FILE *out)
{
    fprintf(out, "</svg><figcaption>%s</figcaption></figure>\n", plot->caption);
}

static void draw_bar(const struct plot *plot, size_t position, double value, const char *style,
                     FILE *out)
{
    double width = 0.8 * WIDTH / (double)plot->count;
    double top = y_of(plot, fmax(value, 0));
    fprintf(out, "<rect class=\"%s\" x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" height=\"%.1f\"/>\n",
            style, x_of(plot, position) - width / 2, top, width, y_of(plot, fmin(value, 0)) - top);
}

static void draw_bits(const struct audit *audit, FILE *out)
{
    const struct layout *layout = &audit->layout;
    struct plot plot = {
        .title = "Bits by position",
        .caption = "Grey is what the alphabet could hold, and colour what counts. A gap is fixed.",
        .across = "position",
        .up = "bits",
        .count = layout->width,
        .high = 2,
    };
    for (size_t i = 0; i < layout->field_count; i++)
        plot.high = fmax(plot.high, ceil(log2(layout->fields[i].alphabet.radix)));
    open_plot(&plot, out);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct column *column = &layout->columns[i];
        draw_bar(&plot, column->position, log2(column->field->alphabet.radix), "room", out);
        draw_bar(&plot, column->position, audit->scores[i].bits, "mark", out);
    }
    close_plot(&plot, out);
}

static double deviations_of(const struct score *score, enum check_kind kind)
{
    return kind == CHECK_SERIAL ? score->serial : score->bit_bias;
}

static void draw_deviations(const struct audit *audit, enum check_kind kind, const char *title,
                            const char *caption, FILE *out)
{
    const struct layout *layout = &audit->layout;
    double max = 6;
    for (size_t i = 0; i < layout->column_count; i++)
        max = fmax(max, ceil(fabs(deviations_of(&audit->scores[i], kind))));
    struct plot plot = {title,         caption, "position", "standard deviations",
                        layout->width, -max,    max};
    open_plot(&plot, out);
    for (size_t i = 0; i < layout->column_count; i++)
        draw_bar(&plot, layout->columns[i].position, deviations_of(&audit->scores[i], kind),
                 column_failed(audit, i, kind) ? "flaw" : "mark", out);
    close_plot(&plot, out);
}

/* Ranks show a pattern as well as values would, and reveal no id. */
static void draw_order(const struct audit *audit, FILE *out)
{
    size_t rows = audit->layout.rows;
    struct plot plot = {
        .title = "Order",
        .caption = "Random ids fill the area evenly. A leading counter or clock draws lines.",
        .across = "order of arrival",
        .up = "place when sorted",
        .count = rows,
        .high = (double)rows,
    };
    open_plot(&plot, out);
    fputs("<path class=\"dots\" d=\"", out);
    size_t dots = rows < MAX_DOTS ? rows : MAX_DOTS;
    for (size_t dot = 0; dot < dots; dot++) {
        size_t i = dot * rows / dots;
        fprintf(out, "M%.1f %.1fh0", x_of(&plot, i + 1), y_of(&plot, (double)audit->ranks[i] + 1));
    }
    fputs("\"/>\n", out);
    close_plot(&plot, out);
}

void draw_plots(const struct audit *audit, FILE *out)
{
    draw_bits(audit, out);
    draw_order(audit, out);
    draw_deviations(audit, CHECK_BIT_BIAS, "Bias by bit",
                    "How far each position's worst bit is from its due share of ones. Chance "
                    "reaches about 4; red positions fail.",
                    out);
    draw_deviations(audit, CHECK_SERIAL, "Serial correlation",
                    "How closely each position's worst bit follows itself in later ids. Chance "
                    "reaches about 4; red positions fail.",
                    out);
}
