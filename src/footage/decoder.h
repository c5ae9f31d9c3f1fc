/* FFmpeg's side of a file: its container, its pictures, and their conversion to frames. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "base/error.h"
#include "footage/frame.h"

enum { RM_VIDEO_MAX_SIDE = 8192 };

typedef struct {
    AVFormatContext *container;
    AVStream *stream; /* the pictures */
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *picture;
    bool damaged; /* since the last picture that stands on its own */
} rm_decoder;

/* Opens a video, or with `still` a photo. Clear the decoder even if this fails. */
bool rm_decoder_open(rm_decoder *decoder, const char *path, bool still, int threads, reefmap_error *error);
void rm_decoder_clear(rm_decoder *decoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_decoder, rm_decoder_clear)

/* Decodes the next picture into decoder->picture. False at the end. */
bool rm_decoder_next(rm_decoder *decoder);

/* Goes to the last picture that stands on its own at or before this time stamp. */
bool rm_decoder_seek(rm_decoder *decoder, int64_t stamp);

/* Fills the planes of `frame`, at their own size, from decoder->picture. False for a pixel format without colours. */
bool rm_decoder_frame(const rm_decoder *decoder, rm_frame *frame);

/* decoder->picture at its own size; empty if it cannot be converted. */
rm_image rm_decoder_rgb(const rm_decoder *decoder);
