void elsewhere(void);
void caller(void) { elsewhere(); }
