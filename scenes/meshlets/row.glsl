struct Row {
    uint y;
    uint columns[8];
};
taskPayloadSharedEXT Row row;
