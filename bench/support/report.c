#include "support/harness.h"

#include <json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void bench_cell(bench_row *row, const char *heading, const char *format, ...)
{
    if (row->count == sizeof row->cells / sizeof *row->cells)
        app_fail("the row %s has too many cells", row->name);
    snprintf(row->cells[row->count].heading, sizeof row->cells->heading, "%s", heading);
    va_list values;
    va_start(values, format);
    vsnprintf(row->cells[row->count++].text, sizeof row->cells->text, format, values);
    va_end(values);
}

void bench_time_cell(bench_row *row, const char *heading, double ns)
{
    double value = ns >= 1e6 ? ns / 1e6 : ns >= 1e3 ? ns / 1e3 : ns;
    int decimals = value >= 100 ? 0 : value >= 10 ? 1 : 2;
    bench_cell(row, heading, "%.*f %s", decimals, value,
               ns >= 1e6   ? "ms"
               : ns >= 1e3 ? "µs"
                           : "ns");
}

static void print_json(const bench *b, const bench_row *row)
{
    json_object *root = json_object_new_object(), *cells = json_object_new_array();
    json_object_object_add(root, "table", json_object_new_string(row->table));
    json_object_object_add(root, "name", json_object_new_string(row->name));
    json_object_object_add(root, "isa", json_object_new_string(b->isa));
    json_object_object_add(root, "cells", cells);
    for (size_t i = 0; i < row->count; i++) {
        json_object *cell = json_object_new_array();
        json_object_array_add(cell, json_object_new_string(row->cells[i].heading));
        json_object_array_add(cell, json_object_new_string(row->cells[i].text));
        json_object_array_add(cells, cell);
    }
    if (row->rival) {
        json_object_object_add(root, "rival", json_object_new_string(row->rival));
        json_object_object_add(root, "speedup", json_object_new_double(row->speedup));
    }
    puts(json_object_to_json_string(root));
    json_object_put(root);
}

void bench_report(const bench *b, const bench_row *row)
{
    if (b->json) {
        print_json(b, row);
    } else {
        printf("%s/%s", row->table, row->name);
        for (size_t i = 0; i < row->count; i++)
            printf(" | %s %s", row->cells[i].heading, row->cells[i].text);
        putchar('\n');
    }
    fflush(stdout);
}

static void add_side(const bench *b, bench_row *row, const bench_side *side, const bench_side *ours)
{
    char heading[48];
    if (side->wrong) {
        bench_cell(row, side->name, "wrong output");
        return;
    }
    bench_time_cell(row, side->name, side->median_ns);
    if (!b->json) /* For tuning on a busy machine. */
        bench_time_cell(row, "best", side->best_ns);
    snprintf(heading, sizeof heading, "%s, 99.9%%", side->name);
    bench_time_cell(row, heading, side->p999_ns);
    if (side == ours || ours->wrong)
        return;

    double speedup = side->median_ns / ours->median_ns;
    snprintf(heading, sizeof heading, "speed against %s", side->name);
    bench_cell(row, heading, "%.2fx", speedup);
    if (!row->rival) {
        row->rival = side->name;
        row->speedup = speedup;
    }
}

void bench_compare(bench *b, const char *table, const char *name, bench_side *sides, size_t count,
                   double multiply_adds)
{
    double peak_work;
    bench_side *all = app_allocate(count + 1, sizeof *all);
    memcpy(all, sides, count * sizeof *all);
    all[count] = bench_peak(b->isa, &peak_work);
    bench_time(b, all, count + (multiply_adds > 0));
    memcpy(sides, all, count * sizeof *all);

    bench_row row = {.table = table, .name = name};
    for (size_t i = 0; i < count; i++)
        add_side(b, &row, &sides[i], &sides[0]);
    if (multiply_adds > 0)
        bench_cell(&row, "share of FMA peak", "%.0f%%",
                   100 * multiply_adds / sides[0].median_ns / (peak_work / all[count].median_ns));
    bench_report(b, &row);
    b->status |= sides[0].wrong;
    free(all);
}
