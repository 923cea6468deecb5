/* Boxes, for non-maximum suppression. */
#ifndef TAC_BASE_BOXES_H
#define TAC_BASE_BOXES_H

#include <stdbool.h>

typedef struct tac_corners {
    float left, top, right, bottom;
} tac_corners;

/* From two opposite corners, in either order. */
static inline tac_corners tac_corners_at(float x0, float y0, float x1, float y1)
{
    return (tac_corners){x0 < x1 ? x0 : x1, y0 < y1 ? y0 : y1, x0 < x1 ? x1 : x0,
                         y0 < y1 ? y1 : y0};
}

static inline float tac_corners_area(tac_corners box)
{
    return (box.right - box.left) * (box.bottom - box.top);
}

/* Whether their intersection over their union is above `overlap`. */
static inline bool tac_boxes_overlap(tac_corners a, tac_corners b, float overlap)
{
    tac_corners both = {a.left > b.left ? a.left : b.left, a.top > b.top ? a.top : b.top,
                        a.right < b.right ? a.right : b.right,
                        a.bottom < b.bottom ? a.bottom : b.bottom};
    if (!(both.left < both.right && both.top < both.bottom))
        return false;
    float shared = tac_corners_area(both), first = tac_corners_area(a),
          second = tac_corners_area(b);
    return shared / (first + second - shared) > overlap;
}

#endif
