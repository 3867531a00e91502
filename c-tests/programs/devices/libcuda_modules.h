/* The stand-in driver's linker and modules. A name in the PTX stands for the host's symbol. */

/* `host` is null for one of GCC's device library. */
struct variable { struct variable *next; char *name, *host, *device; size_t size; bool is_link; };
struct module { char *text; struct variable *variables; int running, grid[2]; };
struct function { struct module *module; char *name; void (*body)(void *); bool takes_stacks; };
struct linker { char *text, *log; size_t length; };

struct search { const char *name; char *address; size_t size; };

static int search_file(struct dl_phdr_info *info, size_t unused, void *argument) {
  struct search *search = argument;
  int file = open(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", O_RDONLY);
  if ((void)unused, file < 0) return 0;
  size_t size = lseek(file, 0, SEEK_END);
  char *elf = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  const Elf64_Ehdr *header = (void *)elf;
  const Elf64_Shdr *sections = (void *)(elf + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const Elf64_Sym *symbols = (void *)(elf + table->sh_offset);
    for (const Elf64_Sym *it = symbols; it < symbols + table->sh_size / sizeof *it; it++) {
      if (strcmp(elf + sections[table->sh_link].sh_offset + it->st_name, search->name)) continue;
      search->address = (char *)info->dlpi_addr + it->st_value;
      search->size = it->st_size;
    }
  }
  munmap(elf, size);
  close(file);
  return search->address != NULL;
}

/* PTX spells a dot as a dollar sign, and has two suffixes of its own. */
static struct search host_symbol(const char *name) {
  char *spelled = strdup(name), *suffix = strstr(spelled, "$linkptr") ?: strstr(spelled, "$nohost");
  if (suffix) *suffix = 0;
  for (char *dollar; (dollar = strchr(spelled, '$'));) *dollar = '.';
  struct search search = {spelled, NULL, 0};
  REQUIRE(dl_iterate_phdr(search_file, &search));
  return free(spelled), search;
}

int cuLinkCreate_v2(unsigned options, int *names, void **values, struct linker **linker) {
  *linker = (current(), calloc(1, sizeof **linker));
  for (unsigned i = 0; i < options; i++)
    if (names[i] == 3 || names[i] == 5) *((*linker)->log = values[i]) = 0;
  return OK;
}

int cuLinkAddData_v2(struct linker *linker, int type, void *text, size_t size, const char *name,
                     unsigned options, int *names, void **values) {
  REQUIRE(type == 1 && strlen(text) == size - 1 && strstr(text, ".target sm_"));
  REQUIRE(!name && !options && !names && !values);
  if (fails("link")) return strcpy(linker->log, "line 1: bad\nfatal\n"), INVALID_PTX;
  FILE *copy = getenv("MOCK_PTX") ? fopen(getenv("MOCK_PTX"), "a") : NULL;
  if (copy) fwrite(text, 1, size, copy), fclose(copy);
  linker->text = realloc(linker->text, linker->length + size);
  memcpy(linker->text + linker->length, text, size);
  return linker->length += size - 1, OK;
}

int cuLinkComplete(struct linker *linker, void **binary, size_t *size) {
  if (!linker->text) return INVALID_VALUE;
  unsigned long digest = 0;
  for (size_t i = 0; i < linker->length; i++) digest = digest * 31 + linker->text[i];
  note("link %zu bytes, digest %lx", linker->length, digest);
  return *binary = linker->text, *size = linker->length + 1, count.links++, OK;
}

int cuLinkDestroy(struct linker *linker) {
  if (linker->text) memset(linker->text, 0, linker->length);
  return free(linker->text), free(linker), OK;
}

int cuModuleLoadData(struct module **module, const void *binary) {
  REQUIRE(strstr(binary, ".target sm_"));
  note("load a module on %d", current()->device);
  *module = calloc(1, sizeof **module);
  return (*module)->text = strdup(binary), OK;
}

int cuModuleUnload(struct module *module) {
  REQUIRE(!module->running);
  note("unload a module on %d", current()->device);
  return free(module->text), free(module), count.unloads++, OK;
}

/* Gives the end of the first line that matches and is not `.extern`, from the name on. */
static const char *definition(const struct module *module, const char *format, const char *name) {
  char text[4096];
  int length = snprintf(text, sizeof text, format, name);
  for (const char *at = module->text; (at = strstr(at, text)); at++) {
    const char *line = memrchr(module->text, '\n', at - module->text);
    if (line && strncmp(line, "\n.extern", 8) != 0) return at + length;
  }
  return NULL;
}

int cuModuleGetFunction(struct function **function, struct module *module, const char *name) {
  const char *parameters = definition(module, ".entry %s ", name) ?: definition(module, ".entry %s\n", name);
  if (!parameters && strstr(name, "$nohost")) parameters = definition(module, ".func %s ", name);
  if (!parameters) return NOT_FOUND;
  bool has_body = strncmp(name, "__do_global_", 12) != 0;
  *function = malloc(sizeof **function);
  **function = (struct function){module, strdup(name), has_body ? (void *)host_symbol(name).address : NULL,
                                 memmem(parameters, strcspn(parameters, "\n"), "%stack", 6)};
  return OK;
}

/* `rest` follows the bracket of a definition such as `.u32 name[4]` or `.u64 name[] = {f,0}`. */
static void make_library_variable(struct variable *variable, const char *rest) {
  const char *width = rest - strlen(variable->name) - 2;
  while (width[-1] != 'u') width--;
  size_t length = atol(rest);
  char *names = length ? NULL : strndup(strchr(rest, '{') + 1, strchr(rest, '}') - strchr(rest, '{') - 1);
  for (const char *at = names; at; at = strchr(at + 1, ',')) length++;
  variable->size = length * atol(width) / 8;
  char **words = memset(variable->device = add_block(variable->size, current())->start, 0, variable->size);
  for (char *name, *left = names; (name = strsep(&left, ","));)
    *words++ = *name == '0' ? NULL : host_symbol(name).address;
  free(names);
}

static void make_program_variable(struct variable *variable) {
  struct search host = host_symbol(variable->name);
  variable->host = host.address, variable->size = host.size;
  variable->is_link = strstr(variable->name, "$linkptr");
  variable->device = add_block(variable->is_link ? sizeof(void *) : host.size, current())->start;
  if (variable->is_link) *(void **)variable->device = NULL;
  else memcpy(variable->device, host.address, host.size);
}

static struct variable *variable_named(const struct module *module, const char *name) {
  struct variable *it = module->variables;
  while (it && strcmp(it->name, name) != 0) it = it->next;
  return it;
}

int cuModuleGetGlobal_v2(char **address, size_t *size, struct module *module, const char *name) {
  LOCK();
  struct variable *it = variable_named(module, name);
  if (!it) {
    const char *rest = definition(module, " %s[", name);
    if (!rest) return NOT_FOUND;
    it = malloc(sizeof *it);
    *it = (struct variable){.next = module->variables, .name = strdup(name)};
    module->variables = it;
    bool is_library = !strncmp(name, "__nvptx_", 8) || !strncmp(name, "__gomp_", 7) || *name == '$';
    is_library ? make_library_variable(it, rest) : make_program_variable(it);
  }
  return *address = it->device, *size = it->is_link ? sizeof(void *) : it->size, OK;
}

int cuFuncGetAttribute(int *value, int attribute, struct function *function) {
  REQUIRE(function && (attribute == 0 || attribute == 4));
  return *value = attribute == 0 ? 512 : 64, OK;
}
