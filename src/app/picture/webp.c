/* WebP, through libwebp, whose decoder of animations takes a still picture as one frame. */
#include "app/picture/decoder.h"

#include <string.h>
#include <webp/demux.h>

/* The picture that the container describes, still black. */
static app_picture read_container(picture_file *file, const WebPData *data)
{
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    WebPDemuxer *container = WebPDemuxPartial(data, &state);
    file->ran_out = state == WEBP_DEMUX_PARSING_HEADER || state == WEBP_DEMUX_PARSED_HEADER;
    if (state != WEBP_DEMUX_DONE)
        picture_fail(file, NULL);

    app_picture picture = picture_new(file, WebPDemuxGetI(container, WEBP_FF_CANVAS_WIDTH),
                                      WebPDemuxGetI(container, WEBP_FF_CANVAS_HEIGHT), 4, TAC_U8);
    WebPChunkIterator exif;
    if (WebPDemuxGetChunk(container, "EXIF", 1, &exif))
        picture.orientation = picture_exif_orientation(exif.chunk.bytes, exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
    WebPDemuxDelete(container);
    return picture;
}

app_picture picture_decode_webp(picture_file *file)
{
    const WebPData data = {file->bytes, file->count};
    app_picture picture = read_container(file, &data);

    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&data, NULL);
    uint8_t *rgba = NULL;
    int milliseconds = 0;
    if (!decoder || !WebPAnimDecoderGetNext(decoder, &rgba, &milliseconds))
        picture_fail(file, NULL);
    memcpy(picture.pixels, rgba, picture_bytes(&picture));
    WebPAnimDecoderDelete(decoder);
    return picture;
}
