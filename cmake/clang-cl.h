/* Where MinGW's headers differ from Microsoft's in what the dependencies' headers need. */
#include <sys/types.h>

#undef __forceinline
typedef _dev_t dev_t;
typedef _off_t off_t;
