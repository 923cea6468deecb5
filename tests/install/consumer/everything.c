/* Links all three libraries, and whatever they need. */
#include <tactus/audio.h>
#include <tactus/io.h>

int main(void)
{
    tac_processor_free(NULL);
    tac_error error;
    return !tac_load_memory("no model", 8, NULL, &error) && error.status == TAC_ERR_FORMAT ? 0 : 1;
}
