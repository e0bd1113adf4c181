package broker

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	messageVersion = 1
	maxNameBytes   = 255
)

type message struct {
	Version   int   `json:"version"`
	AttemptID int64 `json:"attempt_id"`
}

func encodeOffer(attemptID int64) amqp.Publishing {
	body, _ := json.Marshal(message{messageVersion, attemptID}) // Two numbers always encode.
	return amqp.Publishing{ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body}
}

func decodeOffer(body []byte) (attemptID int64, err error) {
	var m message
	err = json.Unmarshal(body, &m)
	switch {
	case err != nil:
		return 0, errors.New("it is not a message of Medusa's")
	case m.Version != messageVersion:
		return 0, fmt.Errorf("its version is %d, and this Medusa reads %d", m.Version, messageVersion)
	case m.AttemptID <= 0:
		return 0, errors.New("it names no attempt")
	}
	return m.AttemptID, nil
}

// pages is the topic whose wake-ups carry news.
const pages Topic = "pages"

type newsMessage struct {
	Version int `json:"version"`
	News
}

func encodeNews(news News) []byte {
	body, _ := json.Marshal(newsMessage{messageVersion, news}) // Numbers always encode.
	return body
}

// decodeNews gives empty news for what it cannot read.
func decodeNews(body []byte) News {
	var m newsMessage
	if json.Unmarshal(body, &m) != nil || m.Version != messageVersion {
		return News{}
	}
	return m.News
}

// queueName gives an environment's queue. A name that RabbitMQ would refuse or alter is cut and made
// unique by its hash.
func queueName(environment string) string {
	name := "medusa.queue." + environment
	clean := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)
	if clean == name && len(name) <= maxNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", strings.ToValidUTF8(clean[:min(len(clean), 200)], ""), sum[:16])
}

// declareQueue uses a channel of its own, as a refusal closes the channel. A queue that an operator made
// beforehand with other arguments, such as a quorum queue, is used as it is.
func declareQueue(conn *amqp.Connection, name string) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }()
	_, err = channel.QueueDeclare(name, true, false, false, false, nil)
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.PreconditionFailed {
		return nil
	}
	return err
}

func declareTopic(channel *amqp.Channel, topic Topic) (exchange string, err error) {
	exchange = "medusa.wake." + string(topic)
	return exchange, channel.ExchangeDeclare(exchange, amqp.ExchangeFanout, true, false, false, false, nil)
}
