/** structured-headers names this type, which only the DOM library declares. */
type BufferSource = ArrayBufferView | ArrayBuffer;
