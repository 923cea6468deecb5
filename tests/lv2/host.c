/* A lilv host for the bundle's plug-ins, with the worker and the saved state that lv2apply lacks.
 *
 *     lv2_host URI RATE STEP... < in.f32 > out.f32
 *
 * The sound is interleaved. The steps are `load PATH`, `ir PATH`, `get -`, `set PORT=VALUE`,
 * `run FRAMES`, `save FOLDER`, `restore FOLDER`, and `hold work`, `hold response` or
 * `hold nothing`, which make the worker slow. What the plug-in reports goes to standard error. */
#include <err.h>
#include <lilv/lilv.h>
#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 100, MOST_URIS = 256, MOST_PORTS = 16, MOST_CHANNELS = 2, BUFFER_BYTES = 8192 };

typedef struct message {
    uint64_t bytes[BUFFER_BYTES / sizeof(uint64_t)];
    uint32_t size;
} message;

typedef struct host {
    LilvWorld *world;
    const LilvPlugin *plugin;
    LilvInstance *instance;
    char *uris[MOST_URIS];
    LV2_URID_Map map;
    LV2_URID_Unmap unmap;
    LV2_Worker_Schedule schedule;
    LV2_Atom_Forge forge;
    LV2_Atom_Forge_Frame sequence;
    message request, response, control, notify;
    bool queue_is_full; /* At every other try, so that the plug-in has to try again. */
    const char *held;
    float controls[MOST_PORTS], audio[MOST_CHANNELS][BLOCK];
    size_t channels;
} host;

static LV2_URID map(void *handle, const char *uri)
{
    host *self = handle;
    LV2_URID id = 1;
    while (self->uris[id] && strcmp(self->uris[id], uri) != 0)
        if (++id == MOST_URIS)
            errx(1, "too many URIs");
    if (!self->uris[id])
        self->uris[id] = strdup(uri);
    return id;
}

static const char *unmap(void *handle, LV2_URID id)
{
    return ((host *)handle)->uris[id];
}

static LV2_Worker_Status post(void *handle, uint32_t size, const void *data)
{
    message *slot = handle;
    if (slot->size > 0 || size > BUFFER_BYTES)
        return LV2_WORKER_ERR_NO_SPACE;
    memcpy(slot->bytes, data, size);
    slot->size = size;
    return LV2_WORKER_SUCCESS;
}

static LV2_Worker_Status schedule(void *handle, uint32_t size, const void *data)
{
    host *self = handle;
    self->queue_is_full = !self->queue_is_full;
    return self->queue_is_full ? LV2_WORKER_ERR_NO_SPACE : post(&self->request, size, data);
}

static uint32_t port_index(const host *self, const char *symbol)
{
    LilvNode *name = lilv_new_string(self->world, symbol);
    const LilvPort *port = lilv_plugin_get_port_by_symbol(self->plugin, name);
    lilv_node_free(name);
    if (!port)
        errx(1, "there is no port %s", symbol);
    return lilv_port_get_index(self->plugin, port);
}

static void clear_control(host *self)
{
    lv2_atom_forge_set_buffer(&self->forge, (uint8_t *)self->control.bytes, BUFFER_BYTES);
    lv2_atom_forge_sequence_head(&self->forge, &self->sequence, 0);
}

static void send_patch(host *self, const char *type, const char *property, const char *path)
{
    LV2_Atom_Forge_Frame object;
    lv2_atom_forge_frame_time(&self->forge, 0);
    lv2_atom_forge_object(&self->forge, &object, 0, map(self, type));
    if (path) {
        lv2_atom_forge_key(&self->forge, map(self, LV2_PATCH__property));
        lv2_atom_forge_urid(&self->forge, map(self, property));
        lv2_atom_forge_key(&self->forge, map(self, LV2_PATCH__value));
        lv2_atom_forge_path(&self->forge, path, (uint32_t)strlen(path));
    }
    lv2_atom_forge_pop(&self->forge, &object);
}

static void run_block(host *self, uint32_t frames)
{
    LV2_Atom_Sequence *notify = (LV2_Atom_Sequence *)self->notify.bytes;
    notify->atom = (LV2_Atom){BUFFER_BYTES - sizeof(LV2_Atom), self->forge.Chunk};
    lilv_instance_run(self->instance, frames);
    clear_control(self);
    const LV2_Worker_Interface *worker =
        lilv_instance_get_extension_data(self->instance, LV2_WORKER__interface);
    if (!worker)
        return;
    LV2_ATOM_SEQUENCE_FOREACH(notify, event)
    {
        const LV2_Atom *path = NULL;
        const LV2_Atom_URID *property = NULL;
        lv2_atom_object_get((const LV2_Atom_Object *)&event->body, map(self, LV2_PATCH__value),
                            &path, map(self, LV2_PATCH__property), &property, 0);
        fprintf(stderr, "%s %s\n", strchr(unmap(self, property->body), '#') + 1,
                (const char *)LV2_ATOM_BODY_CONST(path));
    }

    LV2_Handle plugin = lilv_instance_get_handle(self->instance);
    if (self->request.size > 0 && strcmp(self->held, "work") != 0) {
        worker->work(plugin, post, &self->response, self->request.size, self->request.bytes);
        self->request.size = 0;
    }
    if (self->response.size > 0 && strcmp(self->held, "response") != 0) {
        worker->work_response(plugin, self->response.size, self->response.bytes);
        self->response.size = 0;
    }
}

static float *sample_at(host *self, size_t index)
{
    return &self->audio[index % self->channels][index / self->channels];
}

static void run(host *self, size_t frames)
{
    do {
        size_t count = frames < BLOCK ? frames : BLOCK;
        for (size_t i = 0; i < count * self->channels; i++)
            if (fread(sample_at(self, i), sizeof(float), 1, stdin) != 1)
                errx(1, "the input is too short");
        run_block(self, (uint32_t)count);
        for (size_t i = 0; i < count * self->channels; i++)
            fwrite(sample_at(self, i), sizeof(float), 1, stdout);
        frames -= count;
    } while (frames > 0);
    if (lilv_plugin_has_latency(self->plugin))
        fprintf(stderr, "latency %.0f\n",
                self->controls[lilv_plugin_get_latency_port_index(self->plugin)]);
}

static const void *get_control(const char *symbol, void *handle, uint32_t *size, uint32_t *type)
{
    host *self = handle;
    *size = sizeof(float);
    *type = self->forge.Float;
    return &self->controls[port_index(self, symbol)];
}

static void set_control(const char *symbol, void *handle, const void *value, uint32_t size,
                        uint32_t type)
{
    host *self = handle;
    if (type != self->forge.Float)
        errx(1, "the state's %s is no float", symbol);
    memcpy(&self->controls[port_index(self, symbol)], value, size);
}

static void save(host *self, const char *folder)
{
    LilvState *state =
        lilv_state_new_from_instance(self->plugin, self->instance, &self->map, NULL, folder, folder,
                                     folder, get_control, self, LV2_STATE_IS_PORTABLE, NULL);
    if (!state ||
        lilv_state_save(self->world, &self->map, &self->unmap, state, NULL, folder, "state.ttl"))
        errx(1, "cannot save the state");
    lilv_state_free(state);
}

static void restore(host *self, const char *folder)
{
    char path[BUFFER_BYTES];
    snprintf(path, sizeof path, "%s/state.ttl", folder);
    LilvState *state = lilv_state_new_from_file(self->world, &self->map, NULL, path);
    if (!state)
        errx(1, "cannot read %s", path);
    lilv_state_restore(state, self->instance, set_control, self, 0, NULL);
    lilv_state_free(state);
}

static void take_step(host *self, const char *verb, char *object)
{
    if (strcmp(verb, "load") == 0) {
        send_patch(self, LV2_PATCH__Set, "urn:tactus:player#model", object);
    } else if (strcmp(verb, "ir") == 0) {
        send_patch(self, LV2_PATCH__Set, "urn:tactus:player#ir", object);
    } else if (strcmp(verb, "get") == 0) {
        send_patch(self, LV2_PATCH__Get, NULL, NULL);
    } else if (strcmp(verb, "set") == 0) {
        uint32_t port = port_index(self, strsep(&object, "="));
        self->controls[port] = object ? strtof(object, NULL) : 0;
    } else if (strcmp(verb, "run") == 0) {
        run(self, strtoul(object, NULL, 10));
    } else if (strcmp(verb, "hold") == 0) {
        self->held = object;
    } else if (strcmp(verb, "save") == 0) {
        save(self, object);
    } else {
        restore(self, object);
    }
}

static bool port_is(const host *self, uint32_t index, const char *class_uri)
{
    LilvNode *class = lilv_new_uri(self->world, class_uri);
    bool is =
        lilv_port_is_a(self->plugin, lilv_plugin_get_port_by_index(self->plugin, index), class);
    lilv_node_free(class);
    return is;
}

/* Each audio output shares its input's buffer. */
static void connect_ports(host *self)
{
    size_t outputs = 0;
    lilv_plugin_get_port_ranges_float(self->plugin, NULL, NULL, self->controls);
    for (uint32_t port = 0; port < lilv_plugin_get_num_ports(self->plugin); port++) {
        bool is_input = port_is(self, port, LV2_CORE__InputPort);
        void *buffer = &self->controls[port];
        if (port_is(self, port, LV2_CORE__AudioPort))
            buffer = self->audio[is_input ? self->channels++ : outputs++];
        else if (port_is(self, port, LV2_ATOM__AtomPort))
            buffer = is_input ? self->control.bytes : self->notify.bytes;
        lilv_instance_connect_port(self->instance, port, buffer);
    }
}

static void start(host *self, const char *plugin, double rate)
{
    self->map = (LV2_URID_Map){self, map};
    self->unmap = (LV2_URID_Unmap){self, unmap};
    self->schedule = (LV2_Worker_Schedule){self, schedule};
    self->world = lilv_world_new();
    lilv_world_load_all(self->world);
    LilvNode *uri = lilv_new_uri(self->world, plugin);
    self->plugin = lilv_plugins_get_by_uri(lilv_world_get_all_plugins(self->world), uri);
    lilv_node_free(uri);
    const LV2_Feature *features[] = {&(LV2_Feature){LV2_URID__map, &self->map},
                                     &(LV2_Feature){LV2_WORKER__schedule, &self->schedule}, NULL};
    if (!self->plugin || !lilv_plugin_verify(self->plugin) ||
        !(self->instance = lilv_plugin_instantiate(self->plugin, rate, features)))
        errx(1, "cannot start the plug-in");

    connect_ports(self);
    lv2_atom_forge_init(&self->forge, &self->map);
    clear_control(self);
    lilv_instance_activate(self->instance);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc % 2 == 0)
        errx(2, "usage: lv2_host URI RATE STEP...");
    host self = {.held = "nothing"};
    start(&self, argv[1], strtod(argv[2], NULL));
    for (int i = 3; i < argc; i += 2)
        take_step(&self, argv[i], argv[i + 1]);
    lilv_instance_deactivate(self.instance);
    lilv_instance_free(self.instance);
    lilv_world_free(self.world);
    for (size_t i = 0; i < MOST_URIS; i++)
        free(self.uris[i]);
    return 0;
}
